//! A function's body with registers in place of its parameters.

use std::collections::HashMap;

use super::Argument;
use super::parse::{Definition, Parameter, identifiers, instruction, is_call, line, trap_guard, type_bytes};
use super::registers::{clashes, extract, insert};

/// A kernel has up to a hundred holes, and past this a call costs less than compiling the body at each.
const MOST_STATEMENTS: usize = 400;

/// `None` if it must stay a function: it calls, has a stack, is long, or takes the address of a parameter.
pub fn body(function: &Definition, arguments: &[Argument<'_>], result: &Parameter) -> Option<String> {
    let is_parameter = |name: &str| name == result.name || arguments.iter().any(|argument| argument.0.name == name);
    if function.statements.len() > MOST_STATEMENTS {
        return None;
    }
    let (mut lines, mut widths) = (String::new(), HashMap::new());
    for statement in &function.statements {
        let (guard, opcode, operands) = instruction(statement);
        if is_call(statement) || [".local", ".shared"].contains(&opcode) || identifiers(statement).any(clashes) {
            return None;
        }
        if opcode == ".reg" {
            let bytes = instruction(operands).1.strip_prefix('.').and_then(type_bytes);
            widths.extend(identifiers(operands).map(|name| (name, bytes)));
        }
        lines += &match (trap_guard(statement), opcode) {
            (Some(guard), _) => format!("{guard}trap;\n"),
            (_, "ret" | "ret.uni") => format!("{guard}ret;\n"),
            _ if !identifiers(statement).any(is_parameter) => line(statement),
            _ if guard.is_empty() => Access::parse(opcode, operands)?.through_registers(arguments, result, &widths)?,
            _ => return None,
        };
    }
    Some(lines + "ret;\n")
}

/// A load or store of a parameter.
struct Access<'a> {
    is_load: bool,
    is_signed: bool,
    /// Of each element.
    size: usize,
    parameter: &'a str,
    offset: usize,
    elements: Vec<&'a str>,
}

impl<'a> Access<'a> {
    fn parse(opcode: &str, operands: &'a str) -> Option<Self> {
        let is_load = opcode.starts_with("ld.param");
        let kind = opcode.rsplit('.').next().filter(|_| is_load || opcode.starts_with("st.param"))?;
        let (before, rest) = operands.split_once('[')?;
        let (address, after) = rest.split_once(']')?;
        let (parameter, offset) = address.split_once('+').unwrap_or((address, "0"));
        let elements = if is_load { before } else { after }.split(['{', '}', ',', ' ']).filter(|text| !text.is_empty());
        Some(Self {
            is_load,
            is_signed: kind.starts_with('s'),
            size: type_bytes(kind)?,
            parameter: parameter.trim(),
            offset: offset.trim().parse().ok()?,
            elements: elements.collect(),
        })
    }

    /// `widths` has the bytes of each register that is declared, or of each family such as `%r<4>`.
    fn through_registers(
        &self,
        arguments: &[Argument<'_>],
        result: &Parameter,
        widths: &HashMap<&str, Option<usize>>,
    ) -> Option<String> {
        let (parameter, first_word) = match self.is_load {
            true => *arguments.iter().find(|argument| argument.0.name == self.parameter)?,
            false => (Some(result).filter(|result| result.name == self.parameter)?, 0),
        };
        let end = self.offset.checked_add(self.size * self.elements.len())?;
        if end > parameter.bytes || !self.offset.is_multiple_of(self.size.min(4)) {
            return None;
        }
        let moves =
            self.elements.iter().zip((4 * first_word + self.offset..).step_by(self.size)).map(|(element, byte)| {
                let declared =
                    widths.get(element).or_else(|| widths.get(element.trim_end_matches(|c: char| c.is_ascii_digit())));
                let is_constant = element.starts_with(|c: char| c.is_ascii_digit() || c == '-');
                let bytes = if is_constant { Some(self.size.max(2)) } else { *declared? };
                let bits = 8 * bytes.filter(|&bytes| bytes >= 2)?;
                Some(match self.is_load {
                    true => extract(element, bits, byte, self.size, self.is_signed),
                    false => insert(element, bits, byte, self.size),
                })
            });
        moves.collect()
    }
}
