//! Turning another compiler's `.func` into an operator that can be pasted, as those of `#[op]` are.

mod call;
mod inline;
mod parse;
mod registers;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use parse::{Definition, Module, Parameter};

use super::routine::{Body, Code};
use super::{Passing, Signature};
use crate::fused::ptx::new;
use crate::fused::{Ptx, Words};

/// What the kernels are built for.
const OWN_TARGET: u32 = 75;

/// An operator's lines, which take its inputs and then its context in `%in0`.., and give its result in `%out0`...
pub(in crate::fused) struct Func {
    body: String,
    /// The variables and functions that those refer to.
    tables: String,
    /// The text's own `.version` and `.target`, if the kernel's will not do.
    header: Option<String>,
}

/// A parameter, and the first word of `%in` that holds it.
type Argument<'a> = (&'a Parameter, usize);

/// The one `Code` for this signature and text. It is never freed, and nor are the modules that are linked with it.
pub(super) fn intern(signature: Signature, ptx: Option<(&str, Option<&str>)>) -> Result<&'static Code, String> {
    static KNOWN: Mutex<BTreeMap<String, &'static Code>> = Mutex::new(BTreeMap::new());
    let key = format!("{signature:?} {ptx:?}");
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(code) = known.get(&key) {
        return Ok(code);
    }
    let func = ptx.map(|(text, name)| Func::new(text, name, signature)).transpose()?;
    let code = Box::leak(Box::new(Code { signature, body: func.map_or(Body::HostOnly, Body::Text) }));
    known.insert(key, code);
    Ok(code)
}

impl Func {
    fn new(text: &str, name: Option<&str>, signature: Signature) -> Result<Self, String> {
        let module = Module::parse(text)?;
        let function = module.function(name)?;
        let (arguments, result) = match_signature(function, signature)?;
        let mut body: String =
            (0..signature.output.div_ceil(4)).map(|word| format!("mov.b32 %out{word}, 0;\n")).collect();
        let words = [0, signature.inputs[0].div_ceil(4)];
        for ((word, size), passing) in words.into_iter().zip(signature.inputs).zip(signature.passings) {
            if passing == Passing::Signed && size < 4 {
                body += &format!("bfe.s32 %in{word}, %in{word}, 0, {};\n", 8 * size);
            }
        }
        let (lines, tables) = match inline::body(function, &arguments, result) {
            Some(lines) => (lines, module.needed_by(function, false).map(parse::Item::to_string).collect()),
            None => call::body(&module, function, &arguments, result),
        };
        let needs_own_header = module.target > OWN_TARGET || text.contains(".b128");
        let header = needs_own_header.then(|| format!(".version {}\n.target {}\n", module.version, module.target_name));
        Ok(Self { body: body + &lines, tables, header })
    }

    pub fn emit(&'static self, ptx: &mut Ptx, inputs: Words, bytes: usize) -> Words {
        ptx.header = ptx.header.or(self.header.as_deref());
        let mut result = ptx.paste_body(self.tables.clone(), &self.body, inputs, bytes);
        // A narrow number comes back extended to 32 bits.
        if let Some(last) = result.last_mut().filter(|_| !bytes.is_multiple_of(4)) {
            *last = new!(ptx, b32 = "and.b32", "{last}, {}", (1u32 << (bytes % 4 * 8)) - 1);
        }
        result
    }
}

/// The function's parameters with the words that they take, and its result.
fn match_signature(function: &Definition, signature: Signature) -> Result<(Vec<Argument<'_>>, &Parameter), String> {
    let name = &function.name;
    let result = function.result.as_ref().ok_or_else(|| format!("`{name}` must return its result by value"))?;
    if !result.passes(signature.output) {
        return Err(format!("`{name}` returns {} bytes, but the result has {}", result.bytes, signature.output));
    }
    let (mut arguments, mut word, mut rest) = (Vec::new(), 0, &function.parameters[..]);
    for (number, (size, passing)) in signature.inputs.into_iter().zip(signature.passings).enumerate() {
        let offsets = match rest {
            _ if size == 0 => break,
            [] => return Err(format!("`{name}` has no parameter for input {number}")),
            [whole, ..] if whole.passes(size) => vec![0],
            [first, ..] => field_offsets(rest, size).filter(|_| passing == Passing::Struct).ok_or_else(|| {
                format!("input {number} has {size} bytes, but its parameter in `{name}` has {}", first.bytes)
            })?,
        };
        arguments.extend(rest.iter().zip(offsets.iter().map(|offset| word + offset / 4)));
        (word, rest) = (word + size.div_ceil(4), &rest[offsets.len()..]);
    }
    match rest {
        [] => {}
        [context] if context.bytes == size_of::<u64>() => arguments.push((context, word)),
        _ => return Err(format!("`{name}` may have only a 64-bit context after its inputs")),
    }
    Ok((arguments, result))
}

/// Where each of the leading parameters lies in a struct of `size` bytes, if they make one.
fn field_offsets(parameters: &[Parameter], size: usize) -> Option<Vec<usize>> {
    let (mut offsets, mut end, mut align) = (Vec::new(), 0usize, 4);
    for field in parameters.iter().take_while(|field| field.array_align.is_none() && field.bytes >= 4) {
        let offset = end.next_multiple_of(field.bytes);
        if offset + field.bytes > size {
            break;
        }
        offsets.push(offset);
        (end, align) = (offset + field.bytes, align.max(field.bytes));
    }
    (end.next_multiple_of(align) == size).then_some(offsets)
}
