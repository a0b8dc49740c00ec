//! How a value of the kernel is held by a gang.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlags, Type, types};
use smallvec::{SmallVec, smallvec};

use super::Emitter;
use crate::ir::{Constant, Scalar};

/// A value of Cranelift's IR.
pub(super) type Clif = clif::Value;

/// 128-bit registers with four lanes each, or two of a 64-bit type. A narrower integer is extended
/// to 32 bits by its sign or by zeros, and a true `Bool` is 32 ones.
pub(super) type Vectors = SmallVec<[Clif; 8]>;

/// Scalar conditions which, if all of them hold, show that something is so. It may be so anyway.
pub(super) type Proof = SmallVec<[Clif; 4]>;

#[derive(Clone)]
pub(super) struct Form {
    pub scalar: Scalar,
    pub shape: Shape,
}

#[derive(Clone)]
pub(super) enum Shape {
    /// One scalar for all lanes, with its value if that is known. A `Bool` is a byte of 0 or 1.
    Uniform(Clif, Option<Constant>),
    Varying(Vectors, Hints),
}

/// What may spare the use of a value's vectors.
#[derive(Clone, Default)]
pub(super) struct Hints {
    pub ramp: Option<Ramp>,
    /// That a `Bool` is true in every lane.
    pub all: Option<Proof>,
    /// That it is true in none.
    pub none: Option<Proof>,
    /// The `Bool` in lanes of 64 bits, as a comparison of such lanes gives it.
    pub wide: Option<Vectors>,
    /// All sixteen lanes of a byte or a `Bool` in one vector. Of a wider integer, its low bytes.
    pub bytes: Option<Clif>,
    /// The same for a `Bool` as ones and zeros, where that takes fewer instructions.
    pub ones: Option<Clif>,
}

/// Where its proof holds, lane `n` of an integer is `first + n * step`, wrapped to its type.
#[derive(Clone)]
pub(super) struct Ramp {
    pub first: Clif,
    pub step: i64,
    /// Whether the proof also shows that it does not wrap.
    pub is_ordered: bool,
    pub proof: Proof,
}

impl Form {
    pub(super) fn uniform(scalar: Scalar, value: Clif) -> Self {
        Self {
            scalar,
            shape: Shape::Uniform(value, None),
        }
    }

    pub(super) fn varying(scalar: Scalar, vectors: Vectors, hints: Hints) -> Self {
        Self {
            scalar,
            shape: Shape::Varying(vectors, hints),
        }
    }

    pub(super) fn as_uniform(&self) -> Option<Clif> {
        match self.shape {
            Shape::Uniform(value, _) => Some(value),
            Shape::Varying(..) => None,
        }
    }

    pub(super) fn as_integer(&self) -> Option<i128> {
        match self.shape {
            Shape::Uniform(_, constant) => constant?.to_int(),
            Shape::Varying(..) => None,
        }
    }

    pub(super) fn hints(&self) -> Option<&Hints> {
        match &self.shape {
            Shape::Uniform(..) => None,
            Shape::Varying(_, hints) => Some(hints),
        }
    }

    /// Only integers of 32 and 64 bits have ramps.
    pub(super) fn ramp(&self) -> Option<Ramp> {
        match &self.shape {
            _ if !has_ramps(self.scalar) => None,
            Shape::Uniform(first, _) => Some(Ramp {
                first: *first,
                step: 0,
                is_ordered: true,
                proof: Proof::new(),
            }),
            Shape::Varying(_, hints) => hints.ramp.clone(),
        }
    }
}

impl From<Option<Ramp>> for Hints {
    fn from(ramp: Option<Ramp>) -> Self {
        Self {
            ramp,
            ..Self::default()
        }
    }
}

pub(super) fn has_ramps(scalar: Scalar) -> bool {
    scalar.is_integer() && scalar.size() >= 4
}

/// The type of one scalar.
pub(super) fn scalar_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
        _ => Type::int_with_byte_size(scalar.size() as u16).expect("an integer has a usual size"),
    }
}

/// The type of each of its [`Vectors`].
pub(super) fn vector_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::F32 => types::F32X4,
        Scalar::F64 => types::F64X2,
        Scalar::I64 | Scalar::U64 => types::I64X2,
        _ => types::I32X4,
    }
}

impl Emitter<'_, '_> {
    pub(super) fn constant(&mut self, constant: Constant) -> Form {
        let scalar = constant.scalar();
        let bits = constant.bits();
        let value = match scalar {
            Scalar::F32 => self
                .b
                .ins()
                .f32const(clif::immediates::Ieee32::with_bits(bits as u32)),
            Scalar::F64 => self
                .b
                .ins()
                .f64const(clif::immediates::Ieee64::with_bits(bits)),
            _ => self.b.ins().iconst(scalar_type(scalar), bits as i64),
        };
        Form {
            scalar,
            shape: Shape::Uniform(value, Some(constant)),
        }
    }

    /// `value`, wrapped to the integer type `ty`. A vector has it in every lane.
    pub(super) fn int(&mut self, ty: Type, value: i64) -> Clif {
        if ty.is_vector() {
            return self.pattern(ty, |_| value);
        }
        let bits = value as u64 & (u64::MAX >> (64 - ty.bits()));
        self.b.ins().iconst(ty, bits as i64)
    }

    /// The constant vector whose lanes have these bits.
    pub(super) fn pattern(&mut self, ty: Type, bits: impl Fn(usize) -> i64) -> Clif {
        let size = ty.lane_type().bytes() as usize;
        let bytes = (0..16).map(|n| bits(n / size).to_le_bytes()[n % size]);
        let data = self.b.func.dfg.constants.insert(bytes.collect());
        self.b.ins().vconst(ty, data)
    }

    /// The same bits as another type.
    pub(super) fn view(&mut self, ty: Type, value: Clif) -> Clif {
        if self.type_of(value) == ty {
            return value;
        }
        let flags = MemFlags::new().with_endianness(Endianness::Little);
        self.b.ins().bitcast(ty, flags, value)
    }

    /// How many vectors hold a `scalar` for each lane.
    pub(super) fn vector_count(&self, scalar: Scalar) -> usize {
        self.width / vector_type(scalar).lane_count() as usize
    }

    pub(super) fn vectors(&mut self, form: &Form) -> Vectors {
        let ty = vector_type(form.scalar);
        let vector = match form.shape {
            Shape::Varying(ref vectors, _) => return vectors.clone(),
            Shape::Uniform(_, Some(constant)) => {
                let bits = match constant.to_int() {
                    Some(flag) if form.scalar == Scalar::Bool => -flag as i64,
                    Some(integer) => integer as i64,
                    None => constant.bits() as i64,
                };
                self.pattern(ty, |_| bits)
            }
            Shape::Uniform(value, None) => {
                let lane = self.scalar_to_lane(form.scalar, value);
                self.b.ins().splat(ty, lane)
            }
        };
        smallvec![vector; self.vector_count(form.scalar)]
    }

    /// A scalar as a lane of a vector holds it.
    pub(super) fn scalar_to_lane(&mut self, scalar: Scalar, value: Clif) -> Clif {
        if scalar.size() >= 4 {
            return value;
        }
        let extended = self.resize(value, scalar.is_signed(), types::I32);
        match scalar {
            Scalar::Bool => self.b.ins().ineg(extended),
            _ => extended,
        }
    }

    pub(super) fn lane_to_scalar(&mut self, scalar: Scalar, lane: Clif) -> Clif {
        match scalar {
            Scalar::Bool => self.b.ins().icmp_imm(IntCC::NotEqual, lane, 0),
            _ if scalar.size() < 4 => self.b.ins().ireduce(scalar_type(scalar), lane),
            _ => lane,
        }
    }

    /// An integer as one of another size.
    pub(super) fn resize(&mut self, value: Clif, is_signed: bool, to: Type) -> Clif {
        match self.type_of(value).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.b.ins().ireduce(to, value),
            std::cmp::Ordering::Less if is_signed => self.b.ins().sextend(to, value),
            std::cmp::Ordering::Less => self.b.ins().uextend(to, value),
        }
    }

    /// The bytes that `source` picks from the 32 of `x` and `y`, as a `ty`.
    pub(super) fn pick_bytes(
        &mut self,
        ty: Type,
        [x, y]: [Clif; 2],
        source: impl Fn(u8) -> u8,
    ) -> Clif {
        let x = self.view(types::I8X16, x);
        let y = self.view(types::I8X16, y);
        let picks = self
            .b
            .func
            .dfg
            .immediates
            .push((0..16).map(source).collect());
        let picked = self.b.ins().shuffle(x, y, picks);
        self.view(ty, picked)
    }

    /// The same for four of their eight 32-bit lanes.
    pub(super) fn pick(&mut self, ty: Type, from: [Clif; 2], lanes: [u8; 4]) -> Clif {
        self.pick_bytes(ty, from, |n| lanes[usize::from(n / 4)] * 4 + n % 4)
    }

    /// The low halves of lanes of 64 bits.
    pub(super) fn low_halves(&mut self, wide: &[Clif]) -> Vectors {
        wide.chunks(2)
            .map(|pair| self.pick(types::I32X4, [pair[0], pair[1]], [0, 2, 4, 6]))
            .collect()
    }

    /// Whether all the conditions of `proof` hold.
    pub(super) fn holds(&mut self, proof: &[Clif]) -> Clif {
        let all = proof.iter().copied().reduce(|x, y| self.b.ins().band(x, y));
        all.unwrap_or_else(|| self.int(types::I8, 1))
    }

    /// Goes to `otherwise` unless `proof` holds. A test and a branch are one instruction to the
    /// processor, so each condition has its own.
    pub(super) fn require(&mut self, proof: &[Clif], otherwise: clif::Block) {
        for &condition in proof {
            let next = self.b.create_block();
            self.branch_away(condition, next, otherwise);
            self.enter(next);
        }
    }

    /// Goes to `next` if `condition` holds, and else to `away`, which may lie outside a loop.
    ///
    /// Cranelift visits a branch's first target last, and hoists nothing out of a loop once it has
    /// visited a block outside it. So `away` is made the first target.
    pub(super) fn branch_away(&mut self, condition: Clif, next: clif::Block, away: clif::Block) {
        let dfg = &self.b.func.dfg;
        let source = dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]);
        let fails = match source {
            Some(clif::InstructionData::IntCompare { cond, args, .. }) => {
                self.b.ins().icmp(cond.complement(), args[0], args[1])
            }
            _ => self.b.ins().icmp_imm(IntCC::Equal, condition, 0),
        };
        self.b.ins().brif(fails, away, &[], next, &[]);
    }
}

/// The conditions of all the `proofs`, each once.
pub(super) fn together(proofs: &[&[Clif]]) -> Proof {
    let mut all = Proof::new();
    for &condition in proofs.iter().copied().flatten() {
        if !all.contains(&condition) {
            all.push(condition);
        }
    }
    all
}
