//! DLPack. Here the other library is gpu-hl itself, with a description that is changed on the way.

pub(super) mod python;

use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::dlpack::{DLDevice, DLManagedTensor, DLManagedTensorVersioned as Versioned};
use gpu_hl::tensor::{DataType, Unknown};
use gpu_hl::{Backend, Error};

use crate::groups::streams::brake::Brake;
use crate::harness::{Context, refused, same, skip};

const IS_COPIED: u64 = 2;

fn stream(context: &Context) -> Result<Stream> {
    let stream = context.device.stream()?;
    if !matches!(context.device.info().backend, Backend::Host | Backend::Cuda) {
        let export = Tensor::from_slice(&stream, &[1u8]).into_dlpack::<Versioned>();
        ensure!(matches!(
            refused(export, &["DLPack"])?,
            Error::Unsupported { .. }
        ));
        return Err(skip("DLPack is for the host and CUDA"));
    }
    Ok(stream)
}

/// The `i32`s from 0 to 24, which stay allocated while loans of them come and go.
struct Lender(NonNull<Versioned>);

/// A description of a lender's memory.
#[repr(C)]
struct Loan {
    managed: Versioned,
    layout: Vec<i64>,
    _token: Arc<()>,
}

impl Lender {
    fn new(stream: &Stream) -> Result<Self> {
        Ok(Self(
            Tensor::from_slice(stream, &Vec::from_iter(0..24i32)).into_dlpack()?,
        ))
    }

    /// Imports a view that starts at the element `first`, after `change`. It holds `token` until it
    /// is deleted.
    fn lend<T: DataType>(
        &self,
        stream: &Stream,
        (first, shape, strides): (u64, &[i64], &[i64]),
        token: &Arc<()>,
        change: fn(&mut Versioned),
    ) -> gpu_hl::Result<Tensor<T>> {
        unsafe extern "C" fn delete(managed: *mut Versioned) {
            // SAFETY: it is the start of a leaked loan.
            drop(unsafe { Box::from_raw(managed.cast::<Loan>()) });
        }

        // SAFETY: the export lives as long as the lender, and its copy gets another deleter.
        let managed = Versioned {
            deleter: Some(delete),
            ..unsafe { self.0.read() }
        };
        let mut loan = Box::new(Loan {
            managed,
            layout: [shape, strides].concat(),
            _token: token.clone(),
        });
        let described = &mut loan.managed.dl_tensor;
        described.byte_offset = 4 * first;
        described.ndim = shape.len() as i32;
        described.shape = loan.layout.as_mut_ptr();
        described.strides = if strides.is_empty() {
            null_mut()
        } else {
            described.shape.wrapping_add(shape.len())
        };
        change(&mut loan.managed);
        // SAFETY: the cases keep within the memory, or are refused, and drop the lender last.
        unsafe { Tensor::from_dlpack(stream, NonNull::from(Box::leak(loan)).cast::<Versioned>()) }
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        // SAFETY: it is live, and is deleted only here.
        unsafe { self.0.as_ref().deleter.expect("an export has a deleter")(self.0.as_ptr()) };
    }
}

pub(super) fn imports(context: &Context) -> Result<()> {
    let stream = stream(context)?;
    let lender = Lender::new(&stream)?;
    let token = Arc::new(());
    let read = |layout| {
        lender
            .lend::<i32>(&stream, layout, &token, |_| ())?
            .to_vec()
    };
    same(&read((1, &[2, 3], &[]))?, &[1, 2, 3, 4, 5, 6])?;
    same(&read((3, &[2, 3], &[1, 8]))?, &[3, 11, 19, 4, 12, 20])?;
    same(&read((23, &[2, 3], &[-12, -2]))?, &[23, 21, 19, 11, 9, 7])?;
    same(&read((5, &[2, 1, 2], &[0, i64::MIN, 1]))?, &[5, 6, 5, 6])?;
    // A stride of -2, as CuPy gives it.
    same(&read((23, &[3], &[(1 << 62) - 2]))?, &[23, 21, 19])?;
    // As many elements as the run that they lie in, but not the same ones.
    same(&read((0, &[2, 2], &[0, 3]))?, &[0, 3, 0, 3])?;
    same(&read((2, &[3, 2], &[1, 1]))?, &[2, 3, 3, 4, 4, 5])?;
    same(&read((7, &[], &[]))?, &[7])?;
    same(&read((0, &[3, 0], &[]))?, &[])?;

    let refuses = |layout, change, reason| {
        refused(
            lender.lend::<Unknown>(&stream, layout, &token, change),
            &[reason],
        )
    };
    refuses((0, &[-1], &[]), |_| (), "negative")?;
    refuses((0, &[1; 17], &[]), |_| (), "17 axes")?;
    refuses((0, &[1 << 40, 1 << 40], &[]), |_| (), "too many elements")?;
    refuses((0, &[3], &[i64::MAX]), |_| (), "reach too far")?;
    refuses(
        (0, &[3], &[]),
        |managed| managed.version.major = 2,
        "DLPack 2",
    )?;
    refuses(
        (0, &[3], &[]),
        |managed| managed.dl_tensor.dtype.lanes = 4,
        "no tensor holds",
    )?;
    refuses(
        (0, &[3], &[]),
        |managed| managed.dl_tensor.device.device_type = 4,
        "the stream is on",
    )?;
    refuses(
        (0, &[3], &[]),
        |managed| managed.dl_tensor.byte_offset = 2,
        "not aligned",
    )?;
    refuses(
        (0, &[3], &[]),
        |managed| managed.dl_tensor.data = null_mut(),
        "null",
    )?;
    refused(
        lender.lend::<f32>(&stream, (0, &[3], &[]), &token, |_| ()),
        &["holds int32, not float32", file!()],
    )?;
    ensure!(Arc::strong_count(&token) == 1, "a deleter was not called");
    Ok(())
}

pub(super) fn an_import_is_never_written(context: &Context) -> Result<()> {
    let stream = stream(context)?;
    let lender = Lender::new(&stream)?;
    let token = Arc::new(());
    let lend = || lender.lend::<i32>(&stream, (0, &[4], &[]), &token, |_| ());

    let mut x = lend()?;
    x.set(1, 9);
    same(&x.to_vec()?, &[0, 9, 2, 3])?;
    let mut x = lend()?;
    stream.fill(&mut x.view_mut()?, 9)?;
    stream.fill(&mut lend()?.into_array()?, 9)?;
    let again = Lender(lend()?.into_dlpack()?);
    // SAFETY: it is live.
    ensure!(unsafe { again.0.as_ref() }.flags == IS_COPIED);
    same(&lend()?.to_vec()?, &[0, 1, 2, 3])
}

pub(super) fn an_owner_outlasts_the_work(context: &Context) -> Result<()> {
    let stream = stream(context)?;
    let lender = Lender::new(&stream)?;
    let token = Arc::new(());
    let brake = Brake::new(&context.device)?;
    let doubled = lender.lend::<i32>(&stream, (1, &[3], &[]), &token, |_| ())? * 2;
    ensure!(
        Arc::strong_count(&token) == 2,
        "pending work needs the memory"
    );

    brake.apply(&stream)?;
    let before_the_kernel = stream.event()?;
    doubled.evaluate()?;
    ensure!(
        Arc::strong_count(&token) == 2 || before_the_kernel.is_complete()?,
        "it was deleted while in use"
    );
    same(&doubled.to_vec()?, &[2, 4, 6])?;
    ensure!(Arc::strong_count(&token) == 1, "the deleter was not called");
    Ok(())
}

pub(super) fn exports(context: &Context) -> Result<()> {
    let stream = stream(context)?;
    let other_stream = context.device.stream()?;
    let x = Tensor::from_slice(&stream, &[1, 2, 3, 4, 5, 0]).reshape([2, 3]);
    let describe = |tensor: Tensor<i32>| -> Result<(u64, Vec<i32>)> {
        let managed = tensor.into_dlpack::<Versioned>()?;
        // SAFETY: it is live.
        let Versioned {
            flags, dl_tensor, ..
        } = *unsafe { managed.as_ref() };
        ensure!(dl_tensor.device == DLDevice::of(&context.device)?);
        // SAFETY: an export is valid, and ready on any stream.
        Ok((
            flags,
            unsafe { Tensor::from_dlpack(&other_stream, managed) }?.to_vec()?,
        ))
    };
    Brake::new(&context.device)?.apply(&stream)?;
    same(&[describe(&x + 1)?], &[(0, vec![2, 3, 4, 5, 6, 1])])?;
    same(
        &[describe(x.clone())?],
        &[(IS_COPIED, vec![1, 2, 3, 4, 5, 0])],
    )?;
    same(&[describe(x.at(1))?], &[(IS_COPIED, vec![4, 5, 0])])?;
    same(&[describe(x.t())?], &[(0, vec![1, 4, 2, 5, 3, 0])])?;
    same(&describe(Tensor::from_slice(&stream, &[]))?.1, &[])?;

    // Zeros are written only when something could read them, and the pool's block holds other
    // values.
    drop(stream.upload(&[7; 6])?);
    let unwritten = Tensor::<i32>::from_array(&stream, stream.zeros::<i32>(6)?.shaped(&[6])?);
    same(&[describe(unwritten)?], &[(0, vec![0; 6])])?;

    ensure!(matches!(
        ((&x + 1) / &x).into_dlpack::<DLManagedTensor>(),
        Err(Error::Fault(_))
    ));
    refused(
        x.reshape([5]).into_dlpack::<DLManagedTensor>(),
        &["`reshape`"],
    )
    .map(drop)
}
