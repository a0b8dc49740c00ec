//! Strategies for values and programs.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::syntax::{CELLS, Expression, Loop, Place, Program, Statement};
use super::value::{Type, Value};

/// Floats at which arithmetic or a conversion changes its behaviour, besides the powers of two.
const SPECIAL: [f64; 14] = [
    0.0,
    0.1,
    0.5,
    1.5,
    2.5,
    0.499_999_970_197_677_6,
    1e-45,
    5e-324,
    f32::MIN_POSITIVE as f64,
    f32::MAX as f64,
    f64::MIN_POSITIVE,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

pub(super) fn value(ty: Type) -> BoxedStrategy<Value> {
    let power = prop_oneof![select(&[7, 8, 15, 16, 24, 31, 32, 53, 63, 64][..]), 0..64];
    let near_power = (power, -1..=1i128, select(&[1, -1][..]))
        .prop_map(|(power, by, sign)| sign * (1 << power) + by);
    let integer =
        prop_oneof![-3..=3i128, -70..=70i128, near_power].prop_map(move |n| Value::integer(ty, n));
    let any_bits = any::<u64>().prop_map(move |bits| Value::from_bits(ty, bits));
    if !ty.is_float() {
        return prop_oneof![4 => integer, 1 => any_bits].boxed();
    }
    let special = (select(&SPECIAL[..]), any::<bool>())
        .prop_map(|(x, negative)| if negative { -x } else { x });
    let float = prop_oneof![special, -300.0..300.0].prop_map(move |x| Value::float(ty, x));
    prop_oneof![2 => integer, 4 => float, 1 => any_bits].boxed()
}

/// What programs may contain.
#[derive(Clone, Copy)]
pub(super) struct Grammar {
    /// The first few of [`Type::ALL`].
    pub types: &'static [Type],
    /// Whether an index may be out of range, and an integer divisor zero.
    pub mistakes: bool,
}

impl Grammar {
    pub(super) fn expressions(self) -> impl Strategy<Value = Program> {
        self.expression(4).prop_map(|result| Program {
            body: Vec::new(),
            results: vec![result],
        })
    }

    /// Arithmetic on `idx`, `N` and small numbers, used as an index: what a compiler's reasoning on
    /// ranges works on.
    pub(super) fn indices(self) -> impl Strategy<Value = Program> {
        let leaf = prop_oneof![
            4 => Just(Expression::Idx),
            2 => Just(Expression::Count),
            3 => (0..9i128).prop_map(Expression::int),
            1 => self.leaf(),
        ];
        let index = leaf.prop_recursive(3, 1000, 2, move |inner| {
            let pair = [inner.clone(), inner.clone()];
            let operator = select(&["+", "-", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][..]);
            let order = select(&["<", "<=", ">", ">=", "==", "!="][..]);
            prop_oneof![
                6 => (operator, pair.clone()).prop_map(move |(operator, [x, y])| self.binary(operator, x, y)),
                2 => (select(&["min", "max"][..]), pair.clone()).prop_map(|(name, pair)| call(name, pair.into())),
                2 => (select(Type::INTEGERS), inner).prop_map(|(ty, x)| x.cast(ty)),
                1 => (order, pair).prop_map(|(order, [x, y])| choose(x.clone().with(order, y.clone()), x, y)),
            ]
        });
        (select(self.types), index, 0..4).prop_map(move |(ty, index, form)| {
            let result = match form {
                0 => index,
                1 => Expression::Read(self.cell(index)),
                _ => self.gather(ty, index),
            };
            Program {
                body: Vec::new(),
                results: vec![result],
            }
        })
    }

    pub(super) fn statements(self) -> impl Strategy<Value = Program> {
        let expression = self.expression(2);
        let place = prop_oneof![
            4 => select(self.types).prop_map(Place::Variable),
            1 => expression.clone().prop_map(move |index| self.cell(index)),
        ];
        let operator = proptest::option::of(select(
            &["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][..],
        ));
        let jump = prop_oneof![3 => Just(Statement::Break), 3 => Just(Statement::Continue), 1 => Just(Statement::Return)];
        let simple = prop_oneof![
            8 => (place.clone(), operator, expression.clone())
                .prop_map(move |(place, operator, value)| Statement::Evaluate(self.assign(place, operator, value))),
            1 => place.prop_map(|place| Statement::Evaluate(Expression::PostIncrement(place))),
            2 => (self.condition(), jump).prop_map(|(x, jump)| Statement::If(x, vec![jump], Vec::new())),
        ];
        let statement = simple.prop_recursive(3, 24, 3, move |inner| {
            let (body, optional) = (vec(inner.clone(), 1..4), vec(inner, 0..3));
            let few = expression.clone().prop_map(|x| integer(x).with("&", Expression::int(3)));
            let limit = prop_oneof![few.clone(), (0..5i128).prop_map(Expression::int)];
            let arm = (optional.clone(), any::<bool>())
                .prop_map(|(arm, breaks)| arm.into_iter().chain(breaks.then_some(Statement::Break)).collect());
            prop_oneof![
                2 => (self.condition(), body.clone(), optional).prop_map(|(x, yes, no)| Statement::If(x, yes, no)),
                3 => (select(&[Loop::For, Loop::While, Loop::Do][..]), limit, body)
                    .prop_map(|(kind, limit, body)| Statement::Loop(kind, limit, body)),
                1 => (few, vec(arm, 1..4)).prop_map(|(selector, arms)| Statement::Switch(selector, arms)),
            ]
        });
        vec(statement, 1..4).prop_map(move |body| Program {
            body,
            results: self.state(),
        })
    }

    /// Each float variable, and a hash of all integers.
    fn state(self) -> Vec<Expression> {
        let cells = (0..CELLS as i128).map(|cell| Place::Cell(Box::new(Expression::int(cell))));
        let places = self
            .types
            .iter()
            .map(|&ty| Place::Variable(ty))
            .chain([Place::Temporary])
            .chain(cells);
        let (mut results, integers): (Vec<_>, _) = places
            .map(Expression::Read)
            .partition(|x| x.ty().is_float());
        let odd = || Expression::Literal(Value::integer(Type::U64, 0x9e37_79b9_7f4a_7c15));
        results.extend(
            integers
                .into_iter()
                .reduce(|hash, x| hash.with("*", odd()).with("+", x)),
        );
        results
    }

    /// One that differs between elements.
    fn condition(self) -> impl Strategy<Value = Expression> {
        (
            select(self.types),
            select(&["<", ">=", "&"][..]),
            self.expression(1),
        )
            .prop_map(move |(ty, operator, x)| self.binary(operator, variable(ty), x))
    }

    fn leaf(self) -> impl Strategy<Value = Expression> {
        prop_oneof![
            8 => select(self.types).prop_map(variable),
            4 => proptest::strategy::Union::new(self.types.iter().map(|&ty| value(ty))).prop_map(literal),
            2 => select(vec![Expression::Idx, Expression::Count, Expression::Counter]),
            1 => Just(Expression::Read(Place::Temporary)),
        ]
    }

    fn expression(self, depth: u32) -> BoxedStrategy<Expression> {
        let functions: &[_] = match self.types.contains(&Type::F32) {
            false => &[("abs", 1), ("min", 2), ("max", 2)],
            true => &FUNCTIONS,
        };
        (0..depth).fold(self.leaf().boxed(), |shallower, _| {
            let inner = prop_oneof![1 => self.leaf(), 2 => shallower].boxed();
            let (pair, three) = ([inner.clone(), inner.clone()], [inner.clone(), inner.clone(), inner.clone()]);
            let arithmetic = select(&["+", "-", "*", "/", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][..]);
            let logic = select(&["<", "<=", ">", ">=", "==", "!=", "&&", "||", ","][..]);
            let operator = prop_oneof![4 => arithmetic, 1 => logic];
            let effect = prop_oneof![
                inner.clone().prop_map(move |x| self.assign(Place::Temporary, None, x)),
                Just(Expression::PostIncrement(Place::Temporary)),
            ];
            prop_oneof![
                14 => (operator, pair).prop_map(move |(operator, [x, y])| self.binary(operator, x, y)),
                4 => (select(self.types), inner.clone()).prop_map(|(ty, x)| x.cast(ty)),
                2 => (select(&["-", "-", "~", "~", "!", "+"][..]), inner.clone()).prop_map(|(sign, x)| unary(sign, x)),
                2 => three.clone().prop_map(|[condition, x, y]| choose(condition, x, y)),
                4 => (select(functions), three).prop_map(|((name, count), all)| call(name, all[..count].into())),
                1 => (select(self.types), inner.clone()).prop_map(move |(ty, index)| self.gather(ty, index)),
                1 => inner.prop_map(move |index| Expression::Read(self.cell(index))),
                1 => effect,
            ]
            .boxed()
        })
    }

    fn binary(self, operator: &'static str, left: Expression, right: Expression) -> Expression {
        let (left, right) = if needs_integers(operator) {
            (integer(left), integer(right))
        } else {
            (left, right)
        };
        let ty = left.ty();
        match right {
            // The division must not be reached, which tests that `?:` leaves one side out.
            Expression::Read(Place::Variable(_)) if self.must_guard(operator, ty, &right) => {
                choose(
                    right.clone(),
                    left.with(operator, right),
                    Expression::int(7),
                )
            }
            _ => left.with(operator, self.operand(operator, ty, right)),
        }
    }

    fn assign(self, place: Place, operator: Option<&'static str>, value: Expression) -> Expression {
        let operator =
            operator.filter(|operator| !(place.ty().is_float() && needs_integers(operator)));
        let value = if operator.is_some_and(needs_integers) {
            integer(value)
        } else {
            value
        };
        let value = self.operand(operator.unwrap_or("="), place.ty(), value);
        Expression::Assign(place, operator, Box::new(value))
    }

    fn must_guard(self, operator: &str, left: Type, right: &Expression) -> bool {
        let is_safe = matches!(right, Expression::Literal(value) if value.is_true());
        matches!(operator, "/" | "%")
            && !left.common(right.ty()).is_float()
            && !is_safe
            && !self.mistakes
    }

    /// A right operand, kept from zero if that would be a mistake.
    fn operand(self, operator: &str, left: Type, right: Expression) -> Expression {
        if self.must_guard(operator, left, &right) {
            right.with("|", Expression::int(1))
        } else {
            right
        }
    }

    fn gather(self, ty: Type, index: Expression) -> Expression {
        let index = if self.mistakes {
            integer(index)
        } else {
            index.cast(Type::U32).with("%", Expression::Count)
        };
        Expression::Input(ty, Box::new(index))
    }

    fn cell(self, index: Expression) -> Place {
        let mask = Expression::int(CELLS as i128 - 1);
        Place::Cell(Box::new(if self.mistakes {
            integer(index)
        } else {
            integer(index).with("&", mask)
        }))
    }
}

/// The functions whose results are exact, each with its number of arguments.
const FUNCTIONS: [(&str, usize); 16] = [
    ("abs", 1),
    ("min", 2),
    ("max", 2),
    ("fabs", 1),
    ("fmin", 2),
    ("fmax", 2),
    ("sqrt", 1),
    ("floor", 1),
    ("ceil", 1),
    ("trunc", 1),
    ("round", 1),
    ("rint", 1),
    ("fmod", 2),
    ("fma", 3),
    ("isnan", 1),
    ("isinf", 1),
];

fn needs_integers(operator: &str) -> bool {
    matches!(operator, "%" | "&" | "|" | "^" | "<<" | ">>" | "~")
}

fn integer(x: Expression) -> Expression {
    match x.ty() {
        Type::F32 => x.cast(Type::I32),
        Type::F64 => x.cast(Type::I64),
        _ => x,
    }
}

fn variable(ty: Type) -> Expression {
    Expression::Read(Place::Variable(ty))
}

fn literal(value: Value) -> Expression {
    match value {
        Value::Integer(ty, n) if n < 0 || ty != ty.promoted() => {
            Expression::Literal(value.to(Type::U64)).cast(ty)
        }
        Value::Float(ty, x) if x.is_sign_negative() => {
            unary("-", Expression::Literal(Value::Float(ty, -x)))
        }
        _ => Expression::Literal(value),
    }
}

fn unary(operator: &'static str, x: Expression) -> Expression {
    Expression::Unary(
        operator,
        Box::new(if needs_integers(operator) {
            integer(x)
        } else {
            x
        }),
    )
}

fn choose(condition: Expression, x: Expression, y: Expression) -> Expression {
    Expression::Choose(Box::new([condition, x, y]))
}

fn call(function: &'static str, arguments: Vec<Expression>) -> Expression {
    match function {
        "abs" | "min" | "max" => {
            Expression::Call(function, arguments.into_iter().map(integer).collect())
        }
        _ => Expression::Call(function, arguments),
    }
}
