//! Statements that write values to the log. Without them, a wrong value would seldom reach the
//! result.

use proc_macro2::TokenStream;
use quote::quote;

use crate::printing::operand;
use crate::scope::{Generator, Kind, Variable};
use crate::types::Type;

impl Generator {
    pub(crate) fn record_expression(&mut self, ty: &Type) -> Option<TokenStream> {
        let value = self.can_log().then(|| self.expression(ty))?;
        Some(self.bind_and_record(&value, ty))
    }

    pub(crate) fn record_call(&mut self, _: &Type) -> Option<TokenStream> {
        let ty = self.callee.as_ref()?.result.clone();
        let call = self.call(&ty)?;
        Some(self.bind_and_record(&call, &ty))
    }

    pub(crate) fn record_replacement(&mut self, _: &Type) -> Option<TokenStream> {
        let ty = self.type_in_scope()?;
        let old = self.replacement(&ty)?;
        Some(self.bind_and_record(&old, &ty))
    }

    pub(crate) fn record_next_item(&mut self, _: &Type) -> Option<TokenStream> {
        let ty = self.pick_variable(|variable| match &variable.kind {
            Kind::Iterator(item) => Some(item.option()),
            _ => None,
        })?;
        let next = self.next_item(&ty)?;
        Some(self.bind_and_record(&next, &ty))
    }

    /// Evaluates `value` just once, and records it if code may do so here.
    fn bind_and_record(&mut self, value: &TokenStream, ty: &Type) -> TokenStream {
        let name = self.fresh_name("v");
        let record = self.can_log().then(|| record(&quote!(#name), ty));
        quote!(let #name = #value; #record)
    }

    /// Statements that write a variable's value to the log, if code may do so here.
    pub(crate) fn record_variable(&mut self, variable: &Variable) -> TokenStream {
        let name = &variable.name;
        match &variable.kind {
            _ if !self.can_log() => quote!(),
            Kind::Value(ty) => record(&quote!(#name), ty),
            Kind::Reference(ty) => record(&operand(quote!(*#name)), ty),
            Kind::Iterator(item) if variable.writable => {
                record(&quote!(#name.next()), &item.option())
            }
            Kind::Closure { parameter, result } => {
                let argument = self.inferred(parameter);
                self.bind_and_record(&quote!(#name(#argument)), result)
            }
            Kind::SharedSlice(_) if name != "data" => {
                quote!(log.record(#name[0] as u64 + #name.len() as u64);)
            }
            _ => quote!(),
        }
    }
}

/// Statements that write `value` to the log.
fn record(value: &TokenStream, ty: &Type) -> TokenStream {
    match ty {
        Type::Integer(_) | Type::Bool => quote!(log.record(#value as u64);),
        Type::Float(_) => quote!(log.record_float(#value as f64);),
        Type::Point | Type::Shape => quote!(log.record(#value.size());),
        Type::Option(inner) => {
            let record = record(&quote!(inner), inner);
            quote!(if let Some(inner) = #value { #record })
        }
        Type::Result(inner) => {
            let record = record(&quote!(inner), inner);
            quote!(match #value { Ok(inner) => { #record } Err(error) => log.record(!u64::from(error)) })
        }
        Type::Pair(first, second) => {
            let first = record(&operand(quote!(#value.0)), first);
            let second = record(&operand(quote!(#value.1)), second);
            quote!(#first #second)
        }
        Type::Array(item) => {
            let record = record(&quote!(item), item);
            quote!(for item in #value { #record })
        }
    }
}
