//! Enough of PTX's syntax to find a module's functions and variables, and their statements.

use std::collections::BTreeSet;
use std::fmt;

/// Stands in for the runtime's handler of a failed `assert`, which would end the context.
const ASSERTION: &str =
    ".func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e) {trap;}";

pub struct Module {
    pub version: String,
    pub target_name: String,
    pub target: u32,
    items: Vec<Item>,
}

pub enum Item {
    Function(Definition),
    /// A variable or a function's prototype, and its name.
    Declaration(String, String),
}

pub struct Definition {
    pub name: String,
    pub result: Option<Parameter>,
    pub parameters: Vec<Parameter>,
    /// Each is a brace, a label with its colon, or a directive or instruction without its semicolon.
    pub statements: Vec<String>,
    head: String,
    is_visible: bool,
}

pub struct Parameter {
    pub name: String,
    pub bytes: usize,
    /// The alignment of an array of bytes, which is how a struct is passed.
    pub array_align: Option<usize>,
}

impl Parameter {
    fn parse(text: &str) -> Result<Self, String> {
        let unknown = || format!("`{}` is not a `.param` of a number or of bytes", text.trim());
        let words: Vec<_> =
            text.split(|c: char| c.is_whitespace() || c == '[' || c == ']').filter(|word| !word.is_empty()).collect();
        let bytes = words.iter().find_map(|word| type_bytes(word.strip_prefix('.')?)).filter(|_| words[0] == ".param");
        let bytes = bytes.ok_or_else(unknown)?;
        match words[..] {
            [.., name, count] if text.contains('[') => {
                let align =
                    words.iter().skip_while(|word| **word != ".align").nth(1).and_then(|align| align.parse().ok());
                let count: usize = count.parse().map_err(|_| unknown())?;
                Ok(Self {
                    name: name.to_owned(),
                    bytes: bytes.saturating_mul(count),
                    array_align: Some(align.unwrap_or(bytes)),
                })
            }
            [.., name] => Ok(Self { name: name.to_owned(), bytes, array_align: None }),
            [] => Err(unknown()),
        }
    }

    /// Whether it is how a value of this size is passed. A number takes at least 32 bits.
    pub fn passes(&self, size: usize) -> bool {
        self.bytes == size || (self.array_align.is_none() && self.bytes == 4 && size < 4)
    }
}

/// The size of a type such as `u32`.
pub fn type_bytes(name: &str) -> Option<usize> {
    let bits: usize = name.strip_prefix(['b', 'u', 's', 'f'])?.parse().ok()?;
    [8, 16, 32, 64].contains(&bits).then_some(bits / 8)
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_identifier(c) && c != '.').filter(|word| !word.is_empty() && !word.starts_with('.'))
}

fn is_in_identifier(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$%".contains(c)
}

/// A statement's guard, which may be empty, its opcode and its operands.
pub fn instruction(statement: &str) -> (&str, &str, &str) {
    let guard = if statement.starts_with('@') { statement.find(' ').map_or(0, |end| end + 1) } else { 0 };
    let (guard, rest) = statement.split_at(guard);
    let (opcode, operands) = rest.split_at(rest.find([' ', '(', '{', '[']).unwrap_or(rest.len()));
    (guard, opcode, operands.trim())
}

/// The guard of a statement that ends its thread, which in an operator is a failure.
pub fn trap_guard(statement: &str) -> Option<&str> {
    let (guard, opcode, _) = instruction(statement);
    ["trap", "exit"].contains(&opcode).then_some(guard)
}

pub fn is_call(statement: &str) -> bool {
    instruction(statement).1.split('.').next() == Some("call")
}

/// A statement as a line. The space keeps a name that ends in `ret` or `trap` from being taken for one when pasted.
pub fn line(statement: &str) -> String {
    if matches!(statement, "{" | "}") || statement.ends_with(':') {
        format!("{statement}\n")
    } else {
        format!("{statement} ;\n")
    }
}

impl Module {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut version, mut target_name, mut code) = ("8.0", "sm_75", String::new());
        let text = without_comments(text);
        for line in text.lines() {
            let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
            match (words.next(), words.next()) {
                (Some(".version"), Some(number)) => version = number,
                (Some(".target"), Some(name)) => target_name = name,
                (Some(".address_size"), Some("32")) => return Err("the PTX is for 32-bit addresses".to_owned()),
                (Some(".address_size" | ".file" | ".loc"), _) => {}
                _ => code.extend(line.split_whitespace().flat_map(|word| [word, " "])),
            }
        }
        let target = target_name.trim_matches(|c: char| !c.is_ascii_digit()).parse();
        let target = target.map_err(|_| format!("`{target_name}` is not a target"))?;
        let mut items = Vec::new();
        let mut rest = code.trim_start();
        while !rest.is_empty() {
            let (item, after) = split_item(rest)?;
            items.extend(Item::parse(item)?);
            rest = after.trim_start();
        }
        Ok(Self { version: version.to_owned(), target_name: target_name.to_owned(), target, items })
    }

    fn functions(&self) -> impl Iterator<Item = &Definition> {
        self.items.iter().filter_map(|item| if let Item::Function(function) = item { Some(function) } else { None })
    }

    /// The function of this name, or else the only one that is visible.
    pub fn function(&self, name: Option<&str>) -> Result<&Definition, String> {
        let is_meant = |function: &&Definition| name.map_or(function.is_visible, |name| function.name == name);
        let names = self.functions().map(|function| function.name.as_str()).collect::<Vec<_>>().join(", ");
        match (&self.functions().filter(is_meant).collect::<Vec<_>>()[..], name) {
            ([function], _) => Ok(function),
            _ if names.is_empty() => Err("the PTX defines no `.func`; nvcc keeps one only with -rdc=true".to_owned()),
            (_, Some(name)) => Err(format!("the PTX has no `.func` called `{name}`; it has {names}")),
            (_, None) => Err(format!("name the `.func` to use; the PTX has {names}")),
        }
    }

    /// The items that a function refers to, directly or not, in their order.
    pub fn needed_by<'a>(&'a self, function: &'a Definition, with_itself: bool) -> impl Iterator<Item = &'a Item> {
        let mut waiting: Vec<_> = function.statements.iter().flat_map(|statement| identifiers(statement)).collect();
        waiting.extend(with_itself.then_some(function.name.as_str()));
        let mut needed = BTreeSet::new();
        while let Some(name) = waiting.pop() {
            if needed.insert(name) {
                for item in self.items.iter().filter(|item| item.name() == name) {
                    waiting.extend(item.texts().iter().flat_map(|text| identifiers(text)));
                }
            }
        }
        self.items.iter().filter(move |item| needed.contains(item.name()))
    }
}

fn without_comments(text: &str) -> String {
    let (mut code, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(['/', '"']) {
        code += &rest[..start];
        rest = &rest[start..];
        let past = |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        let (len, kept) = match rest.get(..2) {
            Some("//") => (past(2, "\n"), "\n"),
            Some("/*") => (past(2, "*/"), " "),
            _ if rest.starts_with('"') => (past(1, "\""), &rest[..past(1, "\"")]),
            _ => (1, "/"),
        };
        code += kept;
        rest = &rest[len..];
    }
    code + rest
}

/// Splits after the first semicolon, or after the braces of a body.
fn split_item(code: &str) -> Result<(&str, &str), String> {
    let (mut depth, mut is_variable) = (0, false);
    for (at, c) in code.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        is_variable |= c == '=' && depth == 0;
        if depth == 0 && (c == ';' || (c == '}' && !is_variable)) {
            return Ok(code.split_at(at + 1));
        }
    }
    Err(format!("the PTX ends in the middle of `{}`", code.chars().take(60).collect::<String>().trim()))
}

impl Item {
    /// Gives nothing for a kernel, or for what a debugger reads.
    fn parse(text: &str) -> Result<Option<Self>, String> {
        let is_visible = text.starts_with(".visible");
        let text =
            [".visible ", ".weak ", ".common "].iter().fold(text, |text, linkage| text.trim_start_matches(linkage));
        if [".entry", ".section", ".pragma"].iter().any(|start| text.starts_with(start)) {
            return Ok(None);
        }
        let Some(after) = text.trim_start_matches(".extern ").strip_prefix(".func") else {
            let name = identifiers(text.split(['[', '=']).next().unwrap_or(text)).last().unwrap_or_default();
            return Ok(Some(Self::Declaration(name.to_owned(), text.to_owned())));
        };
        let (head, body) = after.split_once('{').map_or((after, None), |(head, body)| (head, Some(body)));
        let (result, rest) = parenthesised(head);
        let (name, rest) = rest.split_at(rest.find(|c| !is_in_identifier(c)).unwrap_or(rest.len()));
        let Some(body) = body else {
            let is_assertion = name == "__assertfail";
            return if is_assertion {
                Self::parse(ASSERTION)
            } else {
                Ok(Some(Self::Declaration(name.to_owned(), text.to_owned())))
            };
        };
        let parameters =
            parenthesised(rest).0.into_iter().flat_map(|list| list.split(',')).filter(|text| !text.trim().is_empty());
        Ok(Some(Self::Function(Definition {
            name: name.to_owned(),
            result: result.map(Parameter::parse).transpose()?,
            parameters: parameters.map(Parameter::parse).collect::<Result<_, _>>()?,
            statements: statements(body.strip_suffix('}').unwrap_or(body)),
            // Once its traps are gone, it does return.
            head: format!(".func{}", head.replace(".noreturn", "")),
            is_visible,
        })))
    }

    fn name(&self) -> &str {
        match self {
            Self::Function(Definition { name, .. }) | Self::Declaration(name, _) => name,
        }
    }

    pub fn texts(&self) -> &[String] {
        match self {
            Self::Function(function) => &function.statements,
            Self::Declaration(_, text) => std::slice::from_ref(text),
        }
    }
}

impl Definition {
    /// The function's text, with these lines for its body.
    pub fn with_body(&self, lines: &str) -> String {
        format!("{}\n{{\n{lines}}}\n", self.head)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(function) => {
                f.write_str(&function.with_body(&function.statements.iter().map(|text| line(text)).collect::<String>()))
            }
            Self::Declaration(_, text) => writeln!(f, "{}", text.replace(".noreturn", "")),
        }
    }
}

/// What is in the parentheses that the text starts with, if it does, and the rest.
fn parenthesised(text: &str) -> (Option<&str>, &str) {
    let split = text.trim_start().strip_prefix('(').and_then(|text| text.split_once(')'));
    split.map_or((None, text.trim_start()), |(inside, rest)| (Some(inside), rest.trim_start()))
}

fn statements(body: &str) -> Vec<String> {
    let (mut statements, mut rest) = (Vec::new(), body.trim_start());
    while !rest.is_empty() {
        let after_word = rest.trim_start_matches(is_in_identifier).trim_start();
        let len = match after_word.strip_prefix(':') {
            _ if rest.starts_with(['{', '}']) => 1,
            Some(after_label) => rest.len() - after_label.len(),
            None => rest.find(';').map_or(rest.len(), |end| end + 1),
        };
        statements.push(rest[..len].trim_end_matches([';', ' ']).to_owned());
        rest = rest[len..].trim_start();
    }
    statements.retain(|statement| !statement.is_empty());
    statements
}
