//! Pasting operators into a kernel's holes, since ptxas does not inline.

use lanewise_kernels::fused::Fault;
use lanewise_simt::holes::MOST_INPUT_WORDS;

use super::ptx::put;
use super::{Ptx, Words};

impl Ptx {
    /// Refuses an operator that was compiled for types of another layout than the host's.
    pub fn check_layout(&mut self, module: &str, name: &str, layout: u32) {
        if find(module, name).is_some_and(|(_, body)| !body.contains(&format!("mov.u32 %hole, {layout};"))) {
            self.problem = Some(format!("the types of {name} differ between the host and the GPU"));
        }
    }

    /// Pastes the operator `name` of `module`, which gives a `T`. If it panics, it gives zeros and sets the fault word.
    pub fn paste<T>(&mut self, module: &str, name: &str, inputs: Words) -> Words {
        let Some((tables, body)) = find(module, name).filter(|_| inputs.len() <= MOST_INPUT_WORDS) else {
            self.problem = Some(match inputs.len() {
                ..=MOST_INPUT_WORDS => {
                    format!("the operator {name} has no PTX; it must be in the file that build.rs names")
                }
                _ => {
                    format!("the inputs and parameters of {name} are over {} bytes; use a table", 4 * MOST_INPUT_WORDS)
                }
            });
            return outputs(size_of::<T>());
        };
        self.paste_body(tables, body, inputs, size_of::<T>())
    }

    /// Pastes lines that take `%in0`.. and give `bytes` in `%out0`.., and that refer to `tables`.
    pub(super) fn paste_body(&mut self, tables: String, body: &str, inputs: Words, bytes: usize) -> Words {
        let outputs = outputs(bytes);
        self.tables.insert(tables);
        for (number, word) in inputs.iter().enumerate() {
            put!(self, "mov.b32 %in{number}, {word};");
        }
        let [panic, end] = ["$Panic", "$End"].map(|label| self.name(label));
        put!(self, "{{");
        for line in
            body.lines().filter(|line| !line.starts_with(".reg .b32 %in<") && !line.starts_with(".reg .b64 %index"))
        {
            let jumps = [("trap;", &panic), ("ret;", &end), ("exit;", &end)];
            let line =
                jumps.iter().fold(line.to_owned(), |line, (exit, label)| line.replace(exit, &format!("bra {label};")));
            put!(self, "{line}");
        }
        put!(self, "}}");
        if body.contains("trap;") {
            put!(self, "{panic}:");
            self.fault(Fault::Panic);
            outputs.iter().for_each(|output| put!(self, "mov.b32 {output}, 0;"));
        }
        put!(self, "{end}:");
        self.copy(outputs)
    }
}

fn outputs(bytes: usize) -> Words {
    (0..bytes.div_ceil(4)).map(|word| format!("%out{word}")).collect()
}

/// An operator's tables, and the lines between its braces.
fn find<'a>(module: &'a str, name: &str) -> Option<(String, &'a str)> {
    let (before, after) = module.split_once(&format!(".entry {name}("))?;
    let own_table = format!(" {name}_table");
    let tables = before.lines().rev().skip(1).take_while(|line| line.contains(&own_table));
    let tables: Vec<_> = tables.map(|line| format!("{line}\n")).collect();
    let entry = after.split(".entry ").next()?;
    let end = entry.rfind("\n}\n")?;
    // One string, since a table may point to those before it.
    Some((tables.into_iter().rev().collect(), entry.get(entry.find("{\n")? + 2..end)?))
}
