//! What a function's signature says about it as an operator.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident};
use syn::{Error, FnArg, Ident, ItemFn, Pat, Result, ReturnType, Type, parse_quote};

const MOST_INPUTS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Input,
    /// A parameter passed by value.
    Value,
    /// A parameter that is a slice.
    Table,
    /// A parameter that is a slice of atomics.
    Counters,
}

pub struct Argument {
    pub name: Ident,
    pub kind: Kind,
    /// Its type, or that of a slice's items.
    pub item: Type,
}

pub struct Operator {
    /// Without its `#[param]` marks.
    pub function: ItemFn,
    pub arguments: Vec<Argument>,
    /// As it is stored: a `bool` becomes a `Bool`.
    pub output: Type,
    pub commutes: bool,
    /// The name of its PTX. It changes with the source, so stale PTX is never used.
    pub entry: String,
}

impl Operator {
    pub fn parse(options: TokenStream, item: TokenStream) -> Result<Self> {
        let commutes = options.to_string() == "commutes";
        if !commutes && !options.is_empty() {
            return Err(Error::new_spanned(options, "the only option is `commutes`"));
        }
        let mut function: ItemFn = syn::parse2(item)?;
        let signature = &function.sig;
        if !signature.generics.params.is_empty() || signature.unsafety.is_some() || signature.asyncness.is_some() {
            return Err(Error::new_spanned(signature, "an operator cannot be generic, unsafe or async"));
        }
        let arguments = function.sig.inputs.iter_mut().enumerate().map(argument).collect::<Result<Vec<_>>>()?;
        let output = match &function.sig.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, output) if **output == parse_quote!(bool) => parse_quote!(::lanewise::Bool),
            ReturnType::Type(_, output) => (**output).clone(),
        };
        let source = function.sig.to_token_stream().to_string() + &function.block.to_token_stream().to_string();
        let entry = format!("op_{}_{:016x}", function.sig.ident, hash(&source))
            .replace(|c: char| !c.is_ascii() || c == '#', "_");
        let operator = Self { function, arguments, output, commutes, entry };
        if !(1..=MOST_INPUTS).contains(&operator.inputs().count()) {
            return Err(Error::new_spanned(&operator.function.sig, "an operator takes one to four inputs"));
        }
        Ok(operator)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.kind == Kind::Input)
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.kind != Kind::Input)
    }
}

fn argument((index, argument): (usize, &mut FnArg)) -> Result<Argument> {
    let FnArg::Typed(argument) = argument else {
        return Err(Error::new_spanned(argument, "an operator has no `self`"));
    };
    let is_parameter = argument.attrs.extract_if(.., |attribute| attribute.path().is_ident("param")).count() != 0;
    let name = match &*argument.pat {
        Pat::Ident(pattern) if is_parameter => pattern.ident.clone(),
        _ => format_ident!("__argument{index}"),
    };
    let (kind, item) = match &*argument.ty {
        Type::Reference(reference) => match &*reference.elem {
            Type::Slice(slice) if is_parameter && reference.mutability.is_none() => {
                let is_atomic = matches!(&*slice.elem, Type::Path(item)
                    if item.path.segments.last().is_some_and(|last| last.ident.to_string().starts_with("Atomic")));
                (if is_atomic { Kind::Counters } else { Kind::Table }, &*slice.elem)
            }
            _ => {
                return Err(Error::new_spanned(
                    reference,
                    "pass plain data by value, or a table as `#[param] name: &[T]`",
                ));
            }
        },
        item => (if is_parameter { Kind::Value } else { Kind::Input }, item),
    };
    Ok(Argument { name, kind, item: item.clone() })
}

/// FNV-1a of all but the white space, which the compiler does not always keep.
fn hash(text: &str) -> u64 {
    let bytes = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
