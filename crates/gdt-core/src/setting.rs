//! `NAME=VALUE`, which fixes a parameter.

use unicode_normalization::UnicodeNormalization;

use crate::check::constant;
use crate::design::{Design, ParamId, Type};
use crate::diagnostic::Diagnostic;
use crate::source::FileId;
use crate::syntax::ast::ExprKind;
use crate::syntax::lexer::{Kind, lex};
use crate::value::{Real, Value};
use crate::{codes, print, suggest, syntax};

/// The value has the parameter's sort. Whether its bounds and the assumptions allow it depends on
/// the other parameters, and is not judged here.
pub fn parse(design: &Design, setting: &str) -> Result<(ParamId, Value), Diagnostic> {
    let setting: String = setting.nfc().collect();
    let Some((name, text)) = setting.split_once('=') else {
        return Err(error(format!("`{setting}` gives no value")).help("write `NAME=VALUE`"));
    };
    let (name, text) = (name.trim(), text.trim());
    let mut ids = design.param_ids();
    let id = ids.find(|&id| design[id].name.text == name);
    let id = id.ok_or_else(|| unknown(design, name))?;
    let ty = &design[id].ty;
    let value = value(design, ty, text).ok_or_else(|| {
        let wanted = print::ty(design, ty);
        error(format!("`{text}` is not a value for `{name}`"))
            .note(format!("its type is `{wanted}`"))
            .help(advice(design, ty, text))
    })?;
    Ok((id, value))
}

fn error(message: String) -> Diagnostic {
    Diagnostic::error(codes::SETTING, message)
}

fn unknown(design: &Design, name: &str) -> Diagnostic {
    if design.consts.iter().any(|fixed| fixed.name.text == name) {
        return error(format!("`{name}` is a constant, not a parameter"))
            .help("declare it with `param` to set it");
    }
    let names: Vec<_> = design.params.iter().map(|p| &*p.name.text).collect();
    let help = suggest::did_you_mean(name, names.iter().copied());
    error(format!("there is no parameter `{name}`")).help(help.unwrap_or_else(|| match names[..] {
        [] => "this design has no parameters".to_owned(),
        _ => format!("the parameters are `{}`", names.join("`, `")),
    }))
}

fn advice(design: &Design, ty: &Type, text: &str) -> String {
    match ty {
        Type::Bool => "write `true` or `false`".to_owned(),
        Type::Int { .. } => "write an integer, such as `3`".to_owned(),
        Type::Real => "write a number, such as `2.5` or `1/3`".to_owned(),
        Type::Array(_) => "list every cell, as in `[1, 2, 3]`".to_owned(),
        Type::Enum(id) => {
            let names: Vec<_> = design[*id].values.iter().map(|v| &*v.text).collect();
            suggest::did_you_mean(text, names.iter().copied())
                .unwrap_or_else(|| format!("write one of `{}`", names.join("`, `")))
        }
    }
}

fn value(design: &Design, ty: &Type, text: &str) -> Option<Value> {
    match ty {
        Type::Bool => text.parse().ok().map(Value::Bool),
        Type::Int { .. } if text.contains('.') => None,
        Type::Int { .. } => {
            let whole = number(text).filter(Real::is_int)?;
            Some(Value::Int(whole.numerator().clone()))
        }
        Type::Real => {
            let (above, below) = text.split_once('/').unwrap_or((text, "1"));
            let below = number(below).filter(|below| !below.is_zero())?;
            Some(Value::Real(number(above)? / below))
        }
        Type::Enum(id) => {
            let position = design[*id].values.iter().position(|v| v.text == text)?;
            Some(Value::Enum(*id, position as u32))
        }
        Type::Array(array) => {
            let listed = cells(text.strip_prefix('[')?.strip_suffix(']')?);
            let counts = array.indices.iter().map(|ty| constant::count(design, ty));
            let due = counts.fold(Some(1usize), |all, one| Some(all?.saturating_mul(one?)));
            if due.is_some_and(|due| due != listed.len()) {
                return None;
            }
            let cells = listed.iter().map(|cell| value(design, &array.cell, cell));
            cells.collect::<Option<_>>().map(Value::Array)
        }
    }
}

/// Splits at the commas outside brackets.
fn cells(text: &str) -> Vec<&str> {
    let mut open = 0;
    let parts = text.trim().split_terminator(|character| {
        open += i32::from(character == '[') - i32::from(character == ']');
        character == ',' && open == 0
    });
    parts.map(str::trim).collect()
}

fn number(text: &str) -> Option<Real> {
    let tokens = lex(FileId(0), text).tokens;
    let (negative, digits) = match &tokens[..] {
        [digits, _] => (false, digits),
        [sign, digits, _] if matches!(sign.kind, Kind::Minus | Kind::Plus) => {
            (sign.kind == Kind::Minus, digits)
        }
        _ => return None,
    };
    let magnitude = match *syntax::parse_expr(FileId(0), &text[digits.span.range()])?.kind {
        ExprKind::Int(number) => Real::from(number),
        ExprKind::Real(number) => number,
        _ => return None,
    };
    Some(if negative { -magnitude } else { magnitude })
}
