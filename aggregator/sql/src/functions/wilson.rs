//! `rate_low(hits, tries)` and `rate_high(hits, tries)`: the range in which a rate lies, with 95% confidence.
//!
//! It is Wilson's score interval, which stays between 0 and 1 and is sound for few tries too.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{AsArray, Float64Array},
        datatypes::{DataType, Float64Type},
    },
    logical_expr::{ColumnarValue, ScalarUDF, Volatility, create_udf},
};

/// So many standard deviations on each side hold 95% of a normal distribution.
const Z: f64 = 1.959_963_984_540_054;

pub(super) fn both() -> [ScalarUDF; 2] {
    [("rate_low", -1.0), ("rate_high", 1.0)].map(|(name, side)| {
        let function = move |arguments: &[ColumnarValue]| {
            let columns = ColumnarValue::values_to_arrays(arguments)?;
            let numbers = |index: usize| {
                columns.get(index).and_then(|it| it.as_primitive_opt::<Float64Type>()).into_iter().flatten()
            };
            let bounds = numbers(0).zip(numbers(1)).map(|(hits, tries)| bound(hits?, tries?, side));
            Ok(ColumnarValue::Array(Arc::new(bounds.collect::<Float64Array>())))
        };
        create_udf(name, vec![DataType::Float64; 2], DataType::Float64, Volatility::Immutable, Arc::new(function))
    })
}

/// `side` is -1 for the lower bound, and 1 for the upper.
fn bound(hits: f64, tries: f64, side: f64) -> Option<f64> {
    let spread = Z * (hits * (tries - hits) / tries + Z * Z / 4.0).sqrt();
    let bound = (hits + Z * Z / 2.0 + side * spread) / (tries + Z * Z);
    (tries > 0.0 && (0.0..=tries).contains(&hits)).then(|| bound.clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These are from Newcombe's comparison of such intervals, in Statistics in Medicine 17 (1998).
    #[test]
    fn the_bounds_are_the_published_ones() {
        for (hits, tries, published) in
            [(81.0, 263.0, "0.2553 0.3662"), (15.0, 148.0, "0.0624 0.1605"), (0.0, 20.0, "0.0000 0.1611")]
        {
            let [low, high] = [-1.0, 1.0].map(|side| bound(hits, tries, side).unwrap());
            assert_eq!(format!("{low:.4} {high:.4}"), published);
        }
        assert_eq!([bound(0.0, 0.0, 1.0), bound(3.0, 2.0, 1.0), bound(f64::NAN, 2.0, 1.0)], [None; 3]);
    }
}
