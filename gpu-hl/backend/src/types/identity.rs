//! Who made a device, where it sits, and which driver it has.

use std::fmt;
use std::str::FromStr;

use crate::Backend;
use crate::Error;

/// An installed driver, with one or more devices. CUDA and the host are one platform each; OpenCL
/// can have several.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Platform {
    /// The back end that reaches it.
    pub backend: Backend,
    /// Its name, such as `Portable Computing Language`.
    pub name: String,
    /// Who provides it.
    pub vendor: String,
    /// Its version, as it spells it.
    pub version: String,
    /// The OpenCL extensions that it lists.
    pub extensions: Vec<String>,
}

/// The company that made a device's hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Maker {
    /// NVIDIA.
    Nvidia,
    /// AMD.
    Amd,
    /// Intel.
    Intel,
    /// Arm.
    Arm,
    /// Another, or one that the driver does not tell.
    Other,
}

impl Maker {
    /// From a vendor's name, or else from its PCI number. The name goes first, since PoCL can give
    /// Intel's number for AMD.
    pub(crate) fn recognise(id: Option<u32>, vendor: &str) -> Self {
        const KNOWN: [(Maker, &[u32], &[&str]); 4] = [
            (Maker::Nvidia, &[0x10de], &["nvidia"]),
            (
                Maker::Amd,
                &[0x1002, 0x1022],
                &["amd", "authenticamd", "advanced micro devices"],
            ),
            (Maker::Intel, &[0x8086], &["intel", "genuineintel"]),
            (Maker::Arm, &[0x13b5], &["arm"]),
        ];
        let vendor = vendor.to_lowercase();
        let begins = |name: &&str| {
            vendor
                .strip_prefix(name)
                .is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        let by_name = KNOWN.iter().find(|(_, _, names)| names.iter().any(begins));
        let by_id = KNOWN
            .iter()
            .find(|(_, ids, _)| id.is_some_and(|id| ids.contains(&id)));
        by_name.or(by_id).map_or(Self::Other, |known| known.0)
    }
}

impl fmt::Display for Maker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
            Self::Intel => "Intel",
            Self::Arm => "Arm",
            Self::Other => "other",
        })
    }
}

/// A version that can be compared, such as 12.4.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the point.
    pub major: u32,
    /// The number after it.
    pub minor: u32,
}

impl Version {
    /// The version `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// The first version in a text such as `OpenCL 3.0 CUDA`, or else 0.0.
    pub(crate) fn find(text: &str) -> Self {
        let parse = |word: &str| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(Self::new(numbers.next()??, numbers.next()??))
        };
        text.split(|c: char| !c.is_ascii_digit() && c != '.')
            .find_map(parse)
            .unwrap_or_default()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

/// Where a card is on the PCI bus. It is shown and parsed as `lspci` and `nvidia-smi` write it.
///
/// ```
/// let address: gpu_hl::PciAddress = "3B:00.0".parse()?;
/// assert_eq!((address.bus, address.to_string().as_str()), (0x3b, "0000:3b:00.0"));
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PciAddress {
    /// The domain, which is 0 on most machines.
    pub domain: u32,
    /// The bus in the domain.
    pub bus: u8,
    /// The slot on the bus.
    pub device: u8,
    /// The function of the card.
    pub function: u8,
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!(
            "{:04x}:{:02x}:{:02x}.{:x}",
            self.domain, self.bus, self.device, self.function
        ))
    }
}

/// Takes `[domain:]bus:device[.function]`, in hexadecimal.
impl FromStr for PciAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = |digits: &str| {
            u32::from_str_radix(digits, 16)
                .ok()
                .filter(|_| !digits.starts_with('+'))
        };
        let below = |digits, end: u32| {
            number(digits)
                .filter(|&number| number < end)
                .map(|number| number as u8)
        };
        let parse = || {
            let (rest, function) = text.split_once('.').unwrap_or((text, "0"));
            let (rest, device) = rest.rsplit_once(':')?;
            let (domain, bus) = rest.split_once(':').unwrap_or(("0", rest));
            let bus = below(bus, 256)?;
            let device = below(device, 32)?;
            let function = below(function, 8)?;
            Some(Self {
                domain: number(domain)?,
                bus,
                device,
                function,
            })
        };
        parse().ok_or_else(|| {
            Error::invalid(format!(
                "`{}` is not a PCI address like 0000:3b:00.0",
                text.escape_debug()
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn makers_are_known_by_number_or_by_name() {
        let names = [
            "NVIDIA Corporation",
            "Advanced Micro Devices, Inc.",
            "Intel(R) Corporation",
            "ARM",
            "Armada",
            "",
        ];
        let expected = [
            Maker::Nvidia,
            Maker::Amd,
            Maker::Intel,
            Maker::Arm,
            Maker::Other,
            Maker::Other,
        ];
        assert_eq!(
            names.map(|name| Maker::recognise(Some(0x10006), name)),
            expected
        );
        assert_eq!(Maker::recognise(Some(0x1002), "Mesa"), Maker::Amd);
        assert_eq!(Maker::recognise(Some(0x8086), "AuthenticAMD"), Maker::Amd);
    }

    #[test]
    fn versions_are_found_in_text() {
        let texts = [
            "OpenCL 3.0 CUDA",
            "OpenCL 1.2 (Oclgrind 21.10)",
            "x86 v. 12.10.3",
            "none",
        ];
        assert_eq!(
            texts.map(|text| Version::find(text).to_string()),
            ["3.0", "1.2", "12.10", "0.0"]
        );
        assert!(Version::new(12, 10) > Version::new(12, 9));
    }

    #[test]
    fn pci_addresses_parse_in_each_usual_form() {
        let parse = |text: &str| {
            text.parse::<PciAddress>()
                .ok()
                .map(|address| address.to_string())
        };
        for text in [
            "00000000:3B:01.0",
            "0000:3b:01.0",
            "0:3b:1",
            "3b:01.0",
            "3b:01",
        ] {
            assert_eq!(parse(text).as_deref(), Some("0000:3b:01.0"), "{text}");
        }
        assert_eq!(parse("10000:ff:1f.7").as_deref(), Some("10000:ff:1f.7"));
        for text in [
            "",
            "3b",
            "3b:",
            ":3b:0",
            "100:00.0",
            "3b:20.0",
            "3b:00.8",
            "3b:+1",
            "0:0:0:0",
            "3b:00.0.0",
            "é:0",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
