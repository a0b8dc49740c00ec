//! Stacks of images in files, as tensors of planes, rows and columns.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gpu_hl::prelude::*;
use tiff::decoder::{DecodingResult, Limits};
use tiff::encoder::{TiffEncoder, colortype::Gray32Float};
use tiff::tags::{ByteOrder, Tag};

type Decoder = tiff::decoder::Decoder<BufReader<File>>;

/// The light in a `.npy` file or a TIFF, with 0 for negative values.
pub(crate) fn read(stream: &Stream, path: &Path, channel: Option<usize>) -> Result<Tensor<f32>> {
    let read = || {
        let stack = match path.extension().is_some_and(|extension| extension == "npy") {
            true => read_npy(stream, path)?,
            false => read_tiff(stream, path, channel)?,
        };
        ensure!(
            stack.is_finite().all(..).item()?,
            "it has a NaN or an infinity"
        );
        ensure!(stack.gt(0).any(..).item()?, "it has no light");
        Ok(stack.maximum(0))
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

fn read_npy(stream: &Stream, path: &Path) -> Result<Tensor<f32>> {
    let array: AnyTensor = stream.load_npy(path)?;
    match array.rank() {
        2 => Ok(array.cast().expand_dims(0)),
        3 => Ok(array.cast()),
        _ => bail!("the shape {:?} is no image and no stack", array.shape()),
    }
}

fn read_tiff(stream: &Stream, path: &Path, channel: Option<usize>) -> Result<Tensor<f32>> {
    let file = BufReader::new(File::open(path)?);
    let mut limits = Limits::default();
    limits.decoding_buffer_size = 1 << 31;
    let mut decoder = Decoder::new(file)?.with_limits(limits);
    let (width, height) = decoder.dimensions()?;

    // ImageJ describes a stack in lines such as `channels=2`.
    let description = decoder
        .get_tag_ascii_string(Tag::ImageDescription)
        .unwrap_or_default();
    let is_imagej = description.starts_with("ImageJ=");
    let count = |key: &str| {
        let value = description.lines().find_map(|line| line.strip_prefix(key));
        value.and_then(|value| value.parse().ok()).unwrap_or(1usize)
    };
    ensure!(
        count("frames=") == 1 || count("slices=") == 1,
        "it has a stack for each of several times; save one of them"
    );
    // The pages of an OME-TIFF may come in any order, so only a single stack is taken.
    let has_several =
        |key: &str| description.contains(key) && !description.contains(&format!("{key}1\""));
    ensure!(
        !has_several(" SizeC=\"") && !has_several(" SizeT=\""),
        "it has several channels or times; save one of them"
    );
    let channels = count("channels=");
    let channel = match channel {
        _ if channels == 1 => 1,
        Some(channel) if (1..=channels).contains(&channel) => channel,
        _ => bail!("it has {channels} channels; choose one with --channel"),
    };

    // ImageJ lists only the first page of a stack of over 4 GiB. The others follow its pixels.
    let planes_in_page = if decoder.more_images() {
        1
    } else {
        count("images=")
    };
    let mut pixels = Vec::new();
    loop {
        ensure!(
            decoder.dimensions()? == (width, height),
            "its pages differ in size"
        );
        let number = |decoder: &mut Decoder, tag| decoder.get_tag_u32(tag).unwrap_or(1);
        ensure!(
            number(&mut decoder, Tag::SamplesPerPixel) == 1,
            "it is in colour"
        );
        let is_raw = number(&mut decoder, Tag::Compression) == 1;
        if is_imagej && is_raw && decoder.strip_count().is_ok_and(|strips| strips == 1) {
            pixels.extend(read_raw(&mut decoder, planes_in_page)?);
        } else {
            pixels.extend(decode_page(&mut decoder)?);
        }
        if !decoder.more_images() {
            break;
        }
        decoder.next_image()?;
    }
    let shape = [-1, channels as i64, height.into(), width.into()];
    let hyperstack = Tensor::from_vec(stream, pixels).reshape(shape);
    Ok(hyperstack.at(s![.., channel - 1]))
}

fn decode_page(decoder: &mut Decoder) -> Result<Vec<f32>> {
    Ok(match decoder.read_image()? {
        DecodingResult::U8(pixels) => pixels.into_iter().map(f32::from).collect(),
        DecodingResult::U16(pixels) => pixels.into_iter().map(f32::from).collect(),
        DecodingResult::I16(pixels) => pixels.into_iter().map(f32::from).collect(),
        DecodingResult::F32(pixels) => pixels,
        _ => bail!("its pixels are not integers of 8 or 16 bits, nor floats of 32"),
    })
}

/// The numbers that ImageJ stored, from the current page on. The decoder would refuse or invert
/// those of a page that has a colour table for display.
fn read_raw(decoder: &mut Decoder, planes: usize) -> Result<Vec<f32>> {
    const FLOAT_FORMAT: u32 = 3;
    const SIGNED_FORMAT: u32 = 2;

    let (width, height) = decoder.dimensions()?;
    let format = decoder.get_tag_u32(Tag::SampleFormat).unwrap_or(1);
    let bits = decoder.get_tag_u32(Tag::BitsPerSample)?;
    let convert: fn(&[u8]) -> f32 = match (bits, format) {
        (8, 1) => |bytes| bytes[0].into(),
        (16, 1) => |bytes| u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        (16, SIGNED_FORMAT) => |bytes| i16::from_le_bytes([bytes[0], bytes[1]]).into(),
        (32, FLOAT_FORMAT) => |bytes| f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        _ => return decode_page(decoder),
    };
    let size = bits as usize / 8;
    let factors = [width.into(), height.into(), planes as u64, size as u64];
    let len = factors.into_iter().fold(1, u64::saturating_mul);

    let start = decoder.get_tag_u64(Tag::StripOffsets)?;
    decoder.goto_offset_u64(start)?;
    let mut bytes = Vec::new();
    decoder.inner().take(len).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 == len, "it is cut off");
    if decoder.byte_order() == ByteOrder::BigEndian {
        bytes.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    Ok(bytes.chunks(size).map(convert).collect())
}

/// Writes a page of floats for each plane.
pub(crate) fn write_tiff(stack: &Tensor<f32>, path: &str) -> Result<()> {
    let pixels = stack.to_vec()?;
    let height = stack.shape()[1];
    let width = stack.shape()[2];
    let file = File::create(path).with_context(|| format!("cannot write {path}"))?;
    let mut file = BufWriter::new(file);
    let mut encoder = TiffEncoder::new(&mut file)?;
    for plane in pixels.chunks(width * height) {
        encoder.write_image::<Gray32Float>(width.try_into()?, height.try_into()?, plane)?;
    }
    Ok(file.flush()?)
}
