//! The functions that SQL here has besides DataFusion's own.

mod frames;
mod percentile;
mod wilson;

use datafusion::{
    arrow::datatypes::DataType,
    common::{ScalarValue, plan_err},
    error::Result,
    logical_expr::{AggregateUDF, function::AccumulatorArgs},
    physical_expr::expressions::Literal,
    prelude::SessionContext,
};

pub(crate) fn register(session: &SessionContext) {
    session.register_udaf(AggregateUDF::from(frames::PercentileMs::new()));
    session.register_udaf(AggregateUDF::from(percentile::Percentile::new()));
    wilson::both().into_iter().for_each(|function| session.register_udf(function));
}

/// The second argument of `function`, which says which percentile is wanted.
fn share_of(function: &str, arguments: &AccumulatorArgs<'_>) -> Result<f64> {
    let constant = arguments.exprs.get(1).and_then(|share| share.downcast_ref::<Literal>());
    match constant.map(|constant| constant.value().cast_to(&DataType::Float64)) {
        Some(Ok(ScalarValue::Float64(Some(share)))) if (0.0..=1.0).contains(&share) => Ok(share),
        _ => plan_err!("the second argument of {function} must be a constant from 0 to 1, such as 0.99"),
    }
}
