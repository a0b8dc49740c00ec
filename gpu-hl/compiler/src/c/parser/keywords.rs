//! The reserved words, and the messages for the C that snippets leave out.

/// The keywords that start a declaration.
pub(super) fn is_specifier(word: &str) -> bool {
    matches!(
        word,
        "void"
            | "bool"
            | "_Bool"
            | "char"
            | "short"
            | "int"
            | "long"
            | "signed"
            | "unsigned"
            | "float"
            | "double"
            | "complex"
            | "_Complex"
            | "const"
            | "constexpr"
            | "static"
            | "typedef"
            | "struct"
            | "auto"
    ) || is_ignored(word)
}

/// Specifiers that change nothing, since every helper is inlined and no memory is shared.
pub(super) fn is_ignored(word: &str) -> bool {
    matches!(
        word,
        "inline"
            | "__inline__"
            | "__forceinline__"
            | "__device__"
            | "__host__"
            | "register"
            | "volatile"
            | "restrict"
            | "__restrict__"
    )
}

fn is_control(word: &str) -> bool {
    matches!(
        word,
        "if" | "else"
            | "for"
            | "while"
            | "do"
            | "switch"
            | "case"
            | "default"
            | "break"
            | "continue"
            | "return"
            | "sizeof"
    )
}

/// The keywords worth suggesting for a misspelt name.
pub(super) const SUPPORTED: &[&str] = &[
    "bool", "char", "short", "int", "long", "unsigned", "float", "double", "complex", "const",
    "void", "typedef", "struct", "auto", "else", "for", "while", "switch", "break", "continue",
    "return", "sizeof",
];

/// Why `token` has no place in a snippet, if it is C that is left out.
pub(super) fn unsupported(token: &str) -> Option<&'static str> {
    Some(match token {
        "goto" => "`goto` is not supported",
        "union" => "`union` is not supported",
        "enum" => "`enum` is not supported; use `const int` or `#define`",
        "extern" => {
            "`extern` is not supported: a snippet is the body of a kernel, and links to nothing"
        }
        "asm" | "__asm__" => "`asm` is not supported",
        "_Generic" | "_Atomic" | "_Alignas" | "_Alignof" | "_Thread_local" | "_Static_assert" => {
            "this keyword of C11 is not supported"
        }
        "__shared__" => "`__shared__` is not supported: a snippet computes one element by itself",
        "__global__" | "__kernel" => "a snippet is the body of a kernel, not a whole kernel",
        "::" => "`::` is supported only after a namespace or `numeric_limits<...>`",
        "..." => "`...` is not supported: neither variable arguments nor ranges of `case`",
        "#" => "a directive must start its line",
        _ => return None,
    })
}

pub(in crate::c) fn is_keyword(word: &str) -> bool {
    is_specifier(word) || is_control(word) || unsupported(word).is_some()
}
