//! `percentile_ms(histogram, share)`: a percentile of all the frames in many heartbeats.
//!
//! The histograms are merged bucket by bucket, so it is what the API gives for the same frames. No average of each
//! heartbeat's own percentile would be.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::ArrayRef,
        datatypes::{DataType, Field, FieldRef},
    },
    common::{ScalarValue, plan_err},
    error::Result,
    logical_expr::{
        Accumulator, AggregateUDFImpl, Signature, Volatility,
        function::{AccumulatorArgs, StateFieldsArgs},
    },
};
use matchspool_model::values::milliseconds;
use matchspool_proto::v1::FrameHistogram;
use matchspool_tables::histogram;

const NAME: &str = "percentile_ms";

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct PercentileMs(Signature);

#[derive(Debug)]
struct Merger {
    share: f64,
    frames: FrameHistogram,
}

impl PercentileMs {
    pub(super) fn new() -> Self {
        Self(Signature::any(2, Volatility::Immutable))
    }
}

impl AggregateUDFImpl for PercentileMs {
    fn name(&self) -> &str {
        NAME
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        if arguments.first() != Some(&histogram::data_type()) {
            return plan_err!("{NAME} takes a heartbeat's frame_time or busy_time; for numbers, use percentile");
        }
        Ok(DataType::Float64)
    }

    fn state_fields(&self, arguments: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(format!("{}[frames]", arguments.name), histogram::data_type(), true))])
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Merger { share: super::share_of(NAME, &arguments)?, frames: FrameHistogram::default() }))
    }
}

impl Accumulator for Merger {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let Some(histograms) = columns.first() else { return Ok(()) };
        (0..histograms.len())
            .filter_map(|row| histogram::in_row(histograms, row))
            .for_each(|it| self.frames.merge(&it));
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::try_from_array(&histogram::to_column(&[Some(&self.frames)]), 0)?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.frames.quantile(self.share).map(milliseconds).into())
    }

    fn size(&self) -> usize {
        size_of::<Self>() + size_of::<u64>() * self.frames.counts.capacity()
    }
}
