//! Iterators: a source, a few adapters, and a consumer.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::printing::operand;
use crate::scope::{Generator, Kind};
use crate::types::{I8, I16, Type, U8, U16, USIZE};

/// An iterator, with what decides which adapters it can take.
#[derive(Clone)]
pub(crate) struct Chain {
    pub code: TokenStream,
    pub item: Type,
    double_ended: bool,
    exact_size: bool,
    /// A kernel cannot resume `flat_map`.
    resumable: bool,
}

impl Chain {
    fn source(code: TokenStream, item: Type) -> Self {
        Self {
            code: operand(code),
            item,
            double_ended: true,
            exact_size: true,
            resumable: true,
        }
    }

    fn call(self, method: &TokenStream, argument: &TokenStream) -> Self {
        let code = &self.code;
        Self {
            code: quote!(#code.#method(#argument)),
            ..self
        }
    }

    /// After an adapter that counts items, which can run backwards only if it knows how many there
    /// are.
    fn counted(self) -> Self {
        Self {
            double_ended: self.double_ended && self.exact_size,
            ..self
        }
    }
}

impl Generator {
    /// An iterator that borrows nothing that can change, so that any code may run while it is
    /// alive.
    pub(crate) fn detached_iterator(&mut self) -> Chain {
        self.detached(Self::iterator)
    }

    /// Its closures only read, since they are all alive at once.
    fn iterator(&mut self) -> Chain {
        self.frozen(|this| {
            let source = this.source();
            let adapters = if this.is_exhausted() {
                this.rng.u32(0..=1)
            } else {
                this.rng.u32(0..=3)
            };
            (0..adapters).fold(source, |chain, _| this.adapt(chain))
        })
    }

    fn source(&mut self) -> Chain {
        let slice = self.pick_variable(|variable| match &variable.kind {
            Kind::SharedSlice(item) | Kind::MutableSlice(item) => {
                Some((variable.name.clone(), item.clone()))
            }
            _ => None,
        });
        match (self.rng.u32(0..7), slice) {
            (0, Some((slice, item))) => Chain::source(quote!(#slice.iter().copied()), item),
            (1, Some((slice, item))) => {
                let part = self.subslice(&slice);
                Chain::source(quote!(#part.iter().map(|item| *item)), item)
            }
            (2, Some((slice, item))) => {
                let method = self.pick_word("windows chunks chunks_exact rchunks");
                let width = Literal::usize_unsuffixed(self.rng.usize(1..4));
                let code = quote!(#slice.#method(#width).map(|part| (part[0], part.len())));
                Chain::source(code, item.pair(&USIZE))
            }
            (3, _) => {
                let item = self.simple_type();
                let array = self.expression(&item.array());
                Chain::source(quote!(#array.into_iter()), item)
            }
            _ => self.range(),
        }
    }

    /// A short range, which may be empty or end at the greatest number of its type.
    fn range(&mut self) -> Chain {
        // Of these types, inclusive ranges have an exact size too.
        let item = self.pick(&[U8, I8, U16, I16]);
        let number = self.expression(&item);
        let code = self.pick(&[
            quote!(0..#number % 6),
            quote!(1..=#number % 6),
            quote!(#number % 4..4),
            quote!(#item::MAX - (#number & 3)..=#item::MAX),
        ]);
        Chain::source(code, item)
    }

    fn adapt(&mut self, chain: Chain) -> Chain {
        self.fuel = self.fuel.saturating_sub(1);
        let item = chain.item.clone();
        let other = self.simple_type();
        match self.rng.u32(0..14) {
            0 | 1 if chain.double_ended => chain.call(&quote!(rev), &quote!()),
            2 => Chain {
                exact_size: false,
                ..chain.call(&quote!(filter), &self.predicate(&item))
            },
            3 => {
                let chain = chain.call(
                    &self.pick_word("take_while skip_while"),
                    &self.predicate(&item),
                );
                Chain {
                    double_ended: false,
                    exact_size: false,
                    ..chain
                }
            }
            4 | 5 => chain
                .call(&self.pick_word("skip take"), &self.below(4))
                .counted(),
            6 => {
                let step = self.below(3);
                chain.call(&quote!(step_by), &quote!(#step + 1)).counted()
            }
            7 => Chain {
                item: USIZE.pair(&item),
                ..chain.call(&quote!(enumerate), &quote!()).counted()
            },
            8 => {
                let right = self.source();
                Chain {
                    item: item.pair(&right.item),
                    ..chain.call(&quote!(zip), &right.code).counted()
                }
            }
            9 => {
                let array = self.expression(&item.array());
                Chain {
                    exact_size: false,
                    ..chain.call(&quote!(chain), &array)
                }
            }
            10 => {
                let map = self.closure(&[&item], &other.option());
                let chain = chain.call(&self.pick_word("filter_map map_while"), &map);
                Chain {
                    item: other,
                    double_ended: false,
                    exact_size: false,
                    ..chain
                }
            }
            11 => {
                let map = self.closure(&[&item], &other.array());
                Chain {
                    item: other,
                    exact_size: false,
                    resumable: false,
                    ..chain.call(&quote!(flat_map), &map)
                }
            }
            _ => {
                let map = self.closure(&[&item], &other);
                Chain {
                    item: other,
                    ..chain.call(&quote!(map), &map)
                }
            }
        }
    }

    /// An iterator whose items have the type `item`.
    fn iterator_of(&mut self, item: &Type) -> TokenStream {
        let chain = self.iterator();
        if chain.item == *item {
            return chain.code;
        }
        let map = self.closure_that_logs(&[&chain.item], item);
        chain.call(&quote!(map), &map).code
    }

    pub(crate) fn consumer(&mut self, ty: &Type) -> Option<TokenStream> {
        Some(match ty {
            Type::Option(item) => self.search(item),
            Type::Integer(_) | Type::Float(_) if self.one_in(2) => {
                let iterator = self.iterator_of(ty);
                let method = self.pick_word("sum sum product");
                quote!(#iterator.#method::<#ty>())
            }
            Type::Integer(_) if self.one_in(3) => {
                let iterator = self.iterator().code;
                quote!(#iterator.count() as #ty)
            }
            Type::Bool => {
                let Chain { code, item, .. } = self.iterator();
                let method = self.pick_word("any all");
                let test = self.closure_that_logs(&[&item], ty);
                quote!(#code.#method(#test))
            }
            _ => {
                let Chain { code, item, .. } = self.iterator();
                let initial = self.frozen(|this| this.expression(ty));
                let step = self.closure_that_logs(&[ty, &item], ty);
                quote!(#code.fold(#initial, #step))
            }
        })
    }

    /// A consumer that gives an `Option` of `item`.
    fn search(&mut self, item: &Type) -> TokenStream {
        if self.one_in(4) {
            let chain = self.iterator();
            let (method, result) = if *item == USIZE {
                (quote!(position), Type::Bool)
            } else {
                (quote!(find_map), item.option())
            };
            let test = self.closure_that_logs(&[&chain.item], &result);
            return chain.call(&method, &test).code;
        }
        let iterator = self.iterator_of(item);
        let (method, argument) = self.frozen(|this| match this.rng.u32(0..6) {
            0 if item.is_integer() => (this.pick_word("min max"), quote!()),
            0 | 1 => (
                this.pick_word("min_by_key max_by_key"),
                this.closure_of_reference(item, &U8),
            ),
            2 => (quote!(find), this.predicate(item)),
            3 => (quote!(nth), this.below(4)),
            4 => (quote!(reduce), this.closure(&[item, item], item)),
            _ => (this.pick_word("next last"), quote!()),
        });
        quote!(#iterator.#method(#argument))
    }

    /// An iterator in a variable, which later code advances in its branches and loops.
    pub(crate) fn let_iterator(&mut self, _: &Type) -> Option<TokenStream> {
        let Chain {
            code,
            item,
            resumable,
            ..
        } = self.detached_iterator();
        resumable.then(|| {
            let name = self.declare_fresh(Kind::Iterator(item), true);
            quote!(let mut #name = #code;)
        })
    }

    pub(crate) fn next_item(&mut self, ty: &Type) -> Option<TokenStream> {
        let iterator = self.pick_variable(|variable| match &variable.kind {
            Kind::Iterator(item) if variable.writable && item.option() == *ty => {
                Some(variable.name.clone())
            }
            _ => None,
        })?;
        Some(self.pick(&[quote!(#iterator.next()), quote!(#iterator.nth(1))]))
    }
}
