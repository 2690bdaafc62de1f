//! Moving part of a value between an operator's words and a register of any width. ptxas folds the steps away.

/// Lines that set `register`, of `bits`, to the `size` bytes at `byte` of `%in`. They lie in one word, or are two.
pub fn extract(register: &str, bits: usize, byte: usize, size: usize, is_signed: bool) -> String {
    let (word, sign) = (byte / 4, if is_signed { 's' } else { 'u' });
    let widen = match size {
        8 => format!("mov.b64 %piece, {{%in{word}, %in{}}};", word + 1),
        4 => format!("cvt.{sign}64.{sign}32 %piece, %in{word};"),
        _ => format!(
            "bfe.{sign}32 %low, %in{word}, {}, {};\ncvt.{sign}64.{sign}32 %piece, %low;",
            byte % 4 * 8,
            size * 8
        ),
    };
    scoped(bits, &format!("{widen}\ncvt.u{bits}.u64 %exact, %piece;\nmov.b{bits} {register}, %exact ;"))
}

/// Lines that set the `size` bytes at `byte` of `%out` to `value`, which is a register of `bits` or a constant.
pub fn insert(value: &str, bits: usize, byte: usize, size: usize) -> String {
    let word = byte / 4;
    let narrow = match size {
        8 => format!("mov.b64 {{%out{word}, %out{}}}, %piece;", word + 1),
        4 => format!("cvt.u32.u64 %out{word}, %piece;"),
        _ => {
            format!("cvt.u32.u64 %low, %piece;\nbfi.b32 %out{word}, %low, %out{word}, {}, {};", byte % 4 * 8, size * 8)
        }
    };
    scoped(bits, &format!("mov.b{bits} %exact, {value} ;\ncvt.u64.u{bits} %piece, %exact;\n{narrow}"))
}

/// Whether a body has names of its own that the ones here, or the hole's, would hide or be hidden by.
pub fn clashes(identifier: &str) -> bool {
    ["%in", "%out", "%piece", "%low", "%exact"].contains(&identifier.trim_end_matches(|c: char| c.is_ascii_digit()))
}

fn scoped(bits: usize, lines: &str) -> String {
    format!("{{\n.reg .b64 %piece;\n.reg .b32 %low;\n.reg .b{bits} %exact;\n{lines}\n}}\n")
}
