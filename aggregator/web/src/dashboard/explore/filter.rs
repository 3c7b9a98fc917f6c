//! A filter that was picked, as a condition in SQL.

use matchspool_proto::FieldName;
use matchspool_tables::{column::ColumnType, events::layout::columns};

use super::{
    catalog::{Field, literal},
    question::{Test, as_text},
};
use crate::error::{Result, WebError};

/// `hash` makes the stored id of a player's.
pub(super) fn condition(field: &Field, test: Test, value: &str, hash: impl Fn(&str) -> String) -> Result<String> {
    let (Field { name, sql, column_type }, value) = (field, value.trim());
    let mistake = |expected: &str| WebError::BadRequest(format!("“{name}” is {expected}, and “{value}” is not"));
    let sign = match test {
        Test::Is => "=",
        Test::IsNot => return Ok(format!("({}) is not true", condition(field, Test::Is, value, hash)?)),
        Test::Above => ">",
        Test::Below => "<",
        Test::Contains => {
            return Ok(format!("contains(lower({}), {})", as_text(field), literal(&value.to_lowercase())));
        }
    };
    let constant = match column_type {
        ColumnType::Integer | ColumnType::Float => {
            number(value).ok_or_else(|| mistake("a number, such as 1500 or 2.5"))?
        }
        ColumnType::Flag => match value.to_lowercase().as_str() {
            "true" | "yes" | "1" => "true".into(),
            "false" | "no" | "0" => "false".into(),
            _ => return Err(mistake("true or false")),
        },
        _ if name == columns::PLAYER_ID => literal(&hash(value)),
        // A victim can be a player, whose id is hashed, or a kind of enemy.
        _ if test == Test::Is && may_be_a_player(name) => {
            return Ok(format!("{sql} in ({}, {})", literal(value), literal(&hash(value))));
        }
        // One stray word makes text of an attribute whose other values are numbers.
        _ if let Some(number) = number(value).filter(|_| test != Test::Is && name != columns::BUILD) => {
            return Ok(format!("try_cast({sql} as double) {sign} {number}"));
        }
        _ => literal(value),
    };
    Ok(format!("{sql} {sign} {constant}"))
}

fn number(text: &str) -> Option<String> {
    let fraction = || text.parse::<f64>().ok().filter(|number| number.is_finite()).map(|number| format!("{number:?}"));
    text.parse::<i64>().ok().map(|whole| whole.to_string()).or_else(fraction)
}

fn may_be_a_player(attribute: &str) -> bool {
    let name = FieldName::new(attribute);
    name.is_player_id() || name.is_role() || name.is_role_id()
}
