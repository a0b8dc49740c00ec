//! Sums across ranks of the types that NCCL would wrap or round at each step.
//!
//! Each rank widens its items to *totals*, NCCL adds those, and the result is narrowed once. A
//! 16-bit float travels as an `f32`, and an integer of up to 32 bits as an `i64`. One of 64 bits
//! travels as two `i64`, which hold its halves. There are at most 2^20 ranks, so no total wraps.

use super::Reduction;
use crate::backend::Combine;
use crate::ir::{Access, BinaryOp, Builder, Builtin, Kernel, Layout, Scalar, UnaryOp, Value};
use crate::runtime::{Arg, AsView, Buffer, LaunchConfig, Mode, Span, Stream};
use crate::{DType, Element, Result};

const HALF_BITS: i128 = 32;
const LOW_HALF: i128 = (1 << HALF_BITS) - 1;

/// The totals of one reduction.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    item: DType,
    /// What the sum is divided by, which is more than 1 for a mean.
    divisor: usize,
}

/// Computes the scalars of one element from those of another.
type Conversion = fn(Totals, &mut Builder, &[Value]) -> Vec<Value>;

impl Totals {
    /// Absent if NCCL's own reduction of `item` is right.
    pub(super) fn new(item: DType, reduction: Reduction, ranks: usize) -> Option<Self> {
        let divisor = match reduction {
            Reduction::Sum => 1,
            Reduction::Mean => ranks,
            _ => return None,
        };
        (!matches!(item.real(), DType::F32 | DType::F64)).then_some(Self { item, divisor })
    }

    /// How NCCL combines them.
    pub(super) fn combine(self) -> Combine {
        (
            Reduction::NativeSum,
            if self.is_float() {
                DType::F32
            } else {
                DType::I64
            },
        )
    }

    /// The bytes of the total of each of `items`.
    pub(super) fn widen(self, stream: &Stream, items: Span<'_>) -> Result<Buffer<u8>> {
        let totals = stream.zeros(items.bytes / self.item.size() * self.layout().size())?;
        let from = (items, self.item.layout());
        self.convert(
            stream,
            from,
            (totals.view().span, self.layout()),
            Self::to_total,
        )?;
        Ok(totals)
    }

    /// Writes each of `totals` to `items`, which the caller has borrowed mutably. An integer that
    /// does not fit is a fault.
    pub(super) fn narrow(self, stream: &Stream, totals: Span<'_>, items: Span<'_>) -> Result<()> {
        self.convert(
            stream,
            (totals, self.layout()),
            (items, self.item.layout()),
            Self::to_item,
        )
    }

    fn is_float(self) -> bool {
        matches!(self.item, DType::F16 | DType::BF16)
    }

    fn layout(self) -> Layout {
        match self.item {
            DType::F16 | DType::BF16 => f32::LAYOUT,
            DType::I64 | DType::U64 => <[i64; 2]>::LAYOUT,
            _ => i64::LAYOUT,
        }
    }

    /// The two have as many elements.
    fn convert(
        self,
        stream: &Stream,
        from: (Span<'_>, Layout),
        to: (Span<'_>, Layout),
        each: Conversion,
    ) -> Result<()> {
        // The address keeps these keys apart from those of all other kernels.
        static FAMILY: u8 = 0;
        let key = [
            (&raw const FAMILY).addr(),
            self.item as usize,
            self.divisor,
            to.1.size(),
        ]
        .map(|part| part as u64);
        let kernel = stream
            .device()
            .kept_program(&key, &|| self.kernel(from.1, to.1, each))?;
        let arguments = [
            Arg::span(from.0, from.1, Mode::Read),
            Arg::span(to.0, to.1, Mode::Overwrite),
        ];
        kernel.launch_args(
            stream,
            LaunchConfig::linear(to.0.bytes / to.1.size()),
            &arguments,
        )
    }

    fn kernel(self, from: Layout, to: Layout, each: Conversion) -> Result<Kernel> {
        let mut b = Builder::new("sum_across_ranks");
        let input = b.buffer("input", from);
        let output = b.buffer_mut("output", to);
        b.same_length(output, input);
        let index = b.builtin(Builtin::GlobalId(0));
        let len = b.length(input);
        let is_inside = b.lt(index, len);
        b.when(is_inside, |b| {
            let scalars = b.load_many(Access::new(input, index, from.width()), from.width());
            let converted = each(self, b, &scalars);
            b.store_many(Access::new(output, index, to.width()), &converted);
        });
        b.finish()
    }

    fn to_total(self, b: &mut Builder, item: &[Value]) -> Vec<Value> {
        let item = item[0];
        match self.item {
            DType::F16 => vec![b.unary(UnaryOp::HalfToFloat, item)],
            DType::BF16 => vec![b.bf16_to_f32(item)],
            DType::I64 | DType::U64 => {
                let low = b.with_int(BinaryOp::And, item, LOW_HALF);
                let high = b.with_int(BinaryOp::Shr, item, HALF_BITS);
                vec![b.cast(low, Scalar::I64), b.cast(high, Scalar::I64)]
            }
            _ => vec![b.cast(item, Scalar::I64)],
        }
    }

    fn to_item(self, b: &mut Builder, total: &[Value]) -> Vec<Value> {
        let scalar = self.item.layout().scalar();
        if let [low, high] = *total {
            let item = if self.divisor == 1 {
                join(b, low, high, scalar)
            } else {
                self.mean_of_halves(b, low, high)
            };
            return vec![b.cast(item, scalar)];
        }
        let quotient = b.with_int(BinaryOp::Div, total[0], self.divisor as i128);
        vec![match self.item {
            DType::F16 => b.to_f16(quotient),
            DType::BF16 => b.to_bf16(quotient),
            _ => {
                let item = b.cast(quotient, scalar);
                let again = b.cast(item, Scalar::I64);
                let fits = b.binary(BinaryOp::Eq, again, quotient);
                b.check_sum(fits, scalar);
                item
            }
        }]
    }

    /// Long division: the remainder of the high half goes on to the low one.
    fn mean_of_halves(self, b: &mut Builder, low: Value, high: Value) -> Value {
        let divisor = self.divisor as i128;
        let high_quotient = b.with_int(BinaryOp::Div, high, divisor);
        let high_remainder = b.with_int(BinaryOp::Rem, high, divisor);
        let carried = b.with_int(BinaryOp::Shl, high_remainder, HALF_BITS);
        let rest = b.add(carried, low);
        let low_quotient = b.with_int(BinaryOp::Div, rest, divisor);
        let shifted = b.with_int(BinaryOp::Shl, high_quotient, HALF_BITS);
        let mean = b.add(shifted, low_quotient);
        if self.item == DType::U64 {
            return mean;
        }

        // A remainder whose sign is not the quotient's means that the quotient was rounded away
        // from zero.
        let remainder = b.with_int(BinaryOp::Rem, rest, divisor);
        let mean_sign = sign(b, mean);
        let remainder_sign = sign(b, remainder);
        let product = b.mul(mean_sign, remainder_sign);
        let is_too_far = b.with_int(BinaryOp::Lt, product, 0);
        let nearer = b.sub(mean, mean_sign);
        b.select(is_too_far, nearer, mean)
    }
}

/// The sum of the two halves, which is a fault unless it fits in `scalar`.
fn join(b: &mut Builder, low: Value, high: Value, scalar: Scalar) -> Value {
    let carry = b.with_int(BinaryOp::Shr, low, HALF_BITS);
    let high = b.add(high, carry);
    let half = b.cast(
        high,
        if scalar.is_signed() {
            Scalar::I32
        } else {
            Scalar::U32
        },
    );
    let again = b.cast(half, Scalar::I64);
    let fits = b.binary(BinaryOp::Eq, again, high);
    b.check_sum(fits, scalar);

    let low = b.with_int(BinaryOp::And, low, LOW_HALF);
    let shifted = b.with_int(BinaryOp::Shl, high, HALF_BITS);
    b.add(shifted, low)
}

/// -1, 0 or 1.
fn sign(b: &mut Builder, x: Value) -> Value {
    let at_most_one = b.with_int(BinaryOp::Min, x, 1);
    b.with_int(BinaryOp::Max, at_most_one, -1)
}

#[test]
fn sums_and_means_are_exact_or_a_fault() -> Result<()> {
    use half::{bf16, f16};

    use crate::{Device, HostOptions, Number};

    /// Does for one item on each rank what NCCL would.
    fn reduce<T: Number>(stream: &Stream, reduction: Reduction, ranks: &[T]) -> Result<T> {
        let totals = Totals::new(T::DTYPE, reduction, ranks.len()).expect("the type is widened");
        let wide = stream.download(&totals.widen(stream, stream.upload(ranks)?.view().span)?)?;
        let each = wide.chunks(totals.layout().size());
        let sum = if totals.is_float() {
            each.map(bytemuck::pod_read_unaligned::<f32>)
                .sum::<f32>()
                .to_ne_bytes()
                .into()
        } else {
            let word = |at: usize| {
                each.clone()
                    .map(|total| bytemuck::pod_read_unaligned::<i64>(&total[at..at + 8]))
                    .sum()
            };
            Vec::from_iter(
                (0..totals.layout().size())
                    .step_by(8)
                    .map(word)
                    .flat_map(i64::to_ne_bytes),
            )
        };
        let result = stream.zeros::<T>(1)?;
        totals.narrow(stream, stream.upload(&sum)?.view().span, result.view().span)?;
        stream.get(&result, 0)
    }

    fn integers<T: Number + Into<i128> + TryFrom<i128>>(
        stream: &Stream,
        least: T,
        greatest: T,
    ) -> Result<()> {
        let [least, greatest] = [least.into(), greatest.into()];
        let candidates = [
            least,
            least + 1,
            -(1 << 32),
            -2,
            0,
            1,
            3 << 32,
            greatest / 3,
            greatest,
        ];
        let values = Vec::from_iter(
            candidates
                .into_iter()
                .filter_map(|value| T::try_from(value).ok()),
        );
        let count = values.len();
        for choice in 0..count.pow(3) {
            let ranks =
                [choice, choice / count, choice / count / count].map(|digit| values[digit % count]);
            let wide = ranks.map(Into::<i128>::into);
            let sum: i128 = wide.iter().sum();
            assert_eq!(
                reduce(stream, Reduction::Mean, &ranks)?.into(),
                sum / 3,
                "the mean of {wide:?}"
            );
            match reduce(stream, Reduction::Sum, &ranks) {
                Ok(found) => assert_eq!(found.into(), sum, "the sum of {wide:?}"),
                Err(error) => assert!(
                    T::try_from(sum).is_err() && error.to_string().contains("`cast`"),
                    "{error}"
                ),
            }
        }
        Ok(())
    }

    let stream = Device::host(HostOptions::default())?.stream()?;
    integers(&stream, u8::MIN, u8::MAX)?;
    integers(&stream, i16::MIN, i16::MAX)?;
    integers(&stream, u32::MIN, u32::MAX)?;
    integers(&stream, i64::MIN, i64::MAX)?;
    integers(&stream, u64::MIN, u64::MAX)?;
    let large = [40000.0, 40000.0, -40000.0, -39968.0].map(f16::from_f32);
    assert_eq!(reduce(&stream, Reduction::Sum, &large)?.to_f32(), 32.0);
    assert_eq!(reduce(&stream, Reduction::Mean, &large)?.to_f32(), 8.0);
    assert_eq!(
        reduce(&stream, Reduction::Sum, &[bf16::ONE; 1024])?.to_f32(),
        1024.0
    );
    Ok(())
}
