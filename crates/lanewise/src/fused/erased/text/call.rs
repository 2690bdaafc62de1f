//! A real call to a function, for those that cannot be pasted.
//!
//! A function cannot reach the kernel's fault word. So a trap sets its thread's flag in shared memory and returns, and
//! each caller that finds the flag set returns in turn.

use lanewise_kernels::fused::THREADS;

use super::Argument;
use super::parse::{Definition, Item, Module, Parameter, is_call, line, trap_guard};
use super::registers::{extract, insert};

/// The lines that make the call, and the functions and variables that they need.
pub fn body(
    module: &Module,
    function: &Definition,
    arguments: &[Argument<'_>],
    result: &Parameter,
) -> (String, String) {
    let needed: Vec<_> = module.needed_by(function, true).collect();
    let call = call(function, arguments, result);
    if !needed.iter().flat_map(|item| item.texts()).any(|statement| trap_guard(statement).is_some()) {
        return (call + "ret;\n", needed.iter().map(ToString::to_string).collect());
    }
    let items = needed.iter().map(|item| match item {
        Item::Function(function) => function.with_body(&unwinding(&function.statements)),
        other => other.to_string(),
    });
    let flags = format!(".shared .b8 lanewise_trapped[{THREADS}];\n");
    ([set_flag("", 0), call, if_flagged("trap"), "ret;\n".to_owned()].concat(), flags + &items.collect::<String>())
}

fn call(function: &Definition, arguments: &[Argument<'_>], result: &Parameter) -> String {
    let (mut prepare, mut pass, mut receive, mut finish) = (String::new(), String::new(), String::new(), String::new());
    let mut names = Vec::new();
    for (number, &(parameter, word)) in arguments.iter().enumerate() {
        let name = format!("lanewise_argument{number}");
        pass += &declare(parameter, &name);
        for (byte, size, bits) in pieces(parameter) {
            let register = format!("%argument{number}_{byte}");
            prepare +=
                &format!(".reg .b{bits} {register};\n{}", extract(&register, bits, 4 * word + byte, size, false));
            pass += &format!("st.param.b{} [{name}+{byte}], {register};\n", 8 * size);
        }
        names.push(name);
    }
    for (byte, size, bits) in pieces(result) {
        prepare += &format!(".reg .b{bits} %result{byte};\n");
        receive += &format!("ld.param.b{} %result{byte}, [lanewise_result+{byte}];\n", 8 * size);
        finish += &insert(&format!("%result{byte}"), bits, byte, size);
    }
    let (declared, names) = (declare(result, "lanewise_result"), names.join(", "));
    let call = format!("call (lanewise_result), {}, ({names});\n", function.name);
    format!("{{\n{prepare}{{\n{pass}{declared}{call}{receive}}}\n{finish}}}\n")
}

fn declare(parameter: &Parameter, name: &str) -> String {
    match parameter.array_align {
        Some(align) => format!(".param .align {align} .b8 {name}[{}];\n", parameter.bytes),
        None => format!(".param .b{} {name};\n", 8 * parameter.bytes),
    }
}

/// The offset and size of each access to a parameter, and the bits of the register that it takes.
fn pieces(parameter: &Parameter) -> impl Iterator<Item = (usize, usize, usize)> {
    let size = 1 << (parameter.array_align.unwrap_or(0) | parameter.bytes | 8).trailing_zeros();
    (0..parameter.bytes).step_by(size).map(move |byte| (byte, size, 8 * size.max(2)))
}

fn unwinding(statements: &[String]) -> String {
    let (mut lines, mut has_called) = (String::new(), false);
    for statement in statements {
        lines += &trap_guard(statement)
            .map_or_else(|| line(statement), |guard| format!("{}{guard}ret;\n", set_flag(guard, 1)));
        // Nothing may branch between a call and the loads of its result, which end with its scope.
        has_called |= is_call(statement);
        if statement == "}" && std::mem::take(&mut has_called) {
            lines += &if_flagged("ret");
        }
    }
    lines
}

fn set_flag(guard: &str, value: u8) -> String {
    with_flag(&format!("{guard}st.shared.u8 [%flag_address], {value};"))
}

fn if_flagged(instruction: &str) -> String {
    let test =
        ".reg .pred %is_flagged;\nld.shared.u8 %flag_word, [%flag_address];\nsetp.ne.u32 %is_flagged, %flag_word, 0;";
    with_flag(&format!("{test}\n@%is_flagged {instruction};"))
}

fn with_flag(lines: &str) -> String {
    let flags = ".reg .b32 %flag_address, %flag_word;\nmov.u32 %flag_address, lanewise_trapped;";
    let own = "mov.u32 %flag_word, %tid.x;\nadd.u32 %flag_address, %flag_address, %flag_word;";
    format!("{{\n{flags}\n{own}\n{lines}\n}}\n")
}
