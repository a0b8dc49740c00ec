//! The bytes of a saved program: a magic text, the format's version, the BLAKE3 hash of the body,
//! and the body.
//!
//! In the body, a number is 32 bits, little-endian. A text or a list starts with its length. The
//! fields follow in the order in which `save` writes them. Any change takes a new version, and
//! `open` goes on reading the old ones.

use super::{Binary, Class, KernelInfo, ParamInfo, ParamKind, TypeInfo};
use crate::{Backend, Error, Result};

const MAGIC: &[u8] = b"gpu-hl program\n\0";
pub(super) const VERSION: u32 = 1;

impl Binary {
    /// The bytes that [`from_bytes`](Self::from_bytes) reads back, in this version of gpu-hl or a
    /// later one.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut body = Writer(Vec::new());
        for text in [
            &self.name,
            &self.backend.to_string(),
            &self.target,
            &self.identity,
            &self.options,
        ] {
            body.bytes(text);
        }
        body.bytes(&self.code);
        body.bytes(&self.ptx);
        body.bytes(&self.log);
        body.list(&self.kernels, Writer::kernel);
        body.list(&self.aliases, |body, (name, symbol)| {
            [name, symbol].into_iter().for_each(|text| body.bytes(text))
        });
        [
            MAGIC,
            &VERSION.to_le_bytes(),
            blake3::hash(&body.0).as_bytes(),
            &body.0,
        ]
        .concat()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave. The checksum catches damage, not malice: trust
    /// the bytes as you would code.
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if they are cut off, changed, of another kind or from a later
    /// version.
    pub fn from_bytes(saved: &[u8]) -> Result<Self> {
        let refuse = |why: &str| Error::invalid(format!("cannot open a saved program: {why}"));
        let damaged = || refuse("it is cut off or damaged; build it again");
        let rest = saved
            .strip_prefix(MAGIC)
            .ok_or_else(|| refuse("these bytes did not come from `Binary::to_bytes`"))?;
        let mut reader = Reader(rest);
        let version = reader.number().ok_or_else(damaged)?;
        if version != VERSION {
            return Err(refuse(&format!(
                "it has version {version} of the format, and this gpu-hl reads up to {VERSION}"
            )));
        }
        let (checksum, body) = reader.0.split_first_chunk().ok_or_else(damaged)?;
        if blake3::hash(body).as_bytes() != checksum {
            return Err(damaged());
        }
        let mut reader = Reader(body);
        reader
            .binary()
            .filter(|_| reader.0.is_empty())
            .ok_or_else(damaged)
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn numbers<const N: usize>(&mut self, numbers: [u32; N]) {
        self.0
            .extend(numbers.into_iter().flat_map(u32::to_le_bytes));
    }

    fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.numbers([bytes.as_ref().len() as u32]);
        self.0.extend(bytes.as_ref());
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        self.numbers([items.len() as u32]);
        items.iter().for_each(|item| write(self, item));
    }

    fn kernel(&mut self, kernel: &KernelInfo) {
        self.bytes(&kernel.symbol);
        self.numbers(kernel.fixed_group.unwrap_or_default());
        self.numbers([kernel.params.is_some().into()]);
        self.list(kernel.params.as_deref().unwrap_or_default(), Self::param);
    }

    fn param(
        &mut self,
        ParamInfo {
            name,
            spelling,
            kind,
            is_const,
            ty,
        }: &ParamInfo,
    ) {
        self.bytes(name);
        self.bytes(spelling);
        self.numbers([
            *kind as u32,
            (*is_const).into(),
            ty.class as u32,
            ty.scalar_bytes,
            ty.bytes,
            ty.align,
        ]);
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn number(&mut self) -> Option<u32> {
        self.0
            .split_off(..4)?
            .try_into()
            .ok()
            .map(u32::from_le_bytes)
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()? as usize;
        self.0.split_off(..length)
    }

    fn text(&mut self) -> Option<String> {
        String::from_utf8(self.bytes()?.into()).ok()
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }

    fn binary(&mut self) -> Option<Binary> {
        Some(Binary {
            name: self.text()?,
            backend: self.text().and_then(|name| {
                Backend::ALL
                    .iter()
                    .copied()
                    .find(|known| known.to_string() == name)
            })?,
            target: self.text()?,
            identity: self.text()?,
            options: self.text()?,
            code: self.bytes()?.into(),
            ptx: self.text()?,
            log: self.text()?,
            kernels: self.list(Self::kernel)?,
            aliases: self.list(|reader| Some((reader.text()?, reader.text()?)))?,
        })
    }

    fn kernel(&mut self) -> Option<KernelInfo> {
        let symbol = self.text()?;
        let group = [self.number()?, self.number()?, self.number()?];
        let known = self.number()? != 0;
        let params = self.list(Self::param)?;
        Some(KernelInfo {
            symbol,
            fixed_group: (group != [0; 3]).then_some(group),
            params: known.then_some(params),
        })
    }

    fn param(&mut self) -> Option<ParamInfo> {
        Some(ParamInfo {
            name: self.text()?,
            spelling: self.text()?,
            kind: ParamKind::from_number(self.number()?)?,
            is_const: self.number()? != 0,
            ty: TypeInfo {
                class: Class::from_number(self.number()?)?,
                scalar_bytes: self.number()?,
                bytes: self.number()?,
                align: self.number()?,
            },
        })
    }
}
