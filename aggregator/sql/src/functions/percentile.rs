//! `percentile(value, share [, weight])`: a percentile of any number of values, in little memory.
//!
//! Values that agree in their first 13 binary digits share a bucket, which remembers the highest of them. So the answer is
//! one of the values, within 0.025% of the true one, and the same in whatever order the rows come.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{Array, ArrayRef, AsArray, ListArray},
        datatypes::{DataType, Field, FieldRef, Float64Type},
    },
    common::ScalarValue,
    error::Result,
    logical_expr::{
        Accumulator, AggregateUDFImpl, Signature, TypeSignature, Volatility,
        function::{AccumulatorArgs, StateFieldsArgs},
    },
};
use foldhash::HashMap;

const NAME: &str = "percentile";

/// So many of a float's last bits do not tell buckets apart.
const IGNORED_BITS: u32 = 40;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Percentile(Signature);

#[derive(Debug)]
struct Buckets {
    share: f64,
    by_first_bits: HashMap<u32, Bucket>,
}

#[derive(Debug, Clone, Copy)]
struct Bucket {
    highest: f64,
    weight: f64,
}

impl Percentile {
    pub(super) fn new() -> Self {
        let forms = [2, 3].map(|arguments| TypeSignature::Exact(vec![DataType::Float64; arguments]));
        Self(Signature::one_of(forms.into(), Volatility::Immutable))
    }
}

impl AggregateUDFImpl for Percentile {
    fn name(&self) -> &str {
        NAME
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn state_fields(&self, arguments: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        let list =
            |part| Field::new(format!("{}[{part}]", arguments.name), DataType::new_list(DataType::Float64, true), true);
        Ok(["highest", "weight"].map(list).map(Arc::new).into())
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Buckets { share: super::share_of(NAME, &arguments)?, by_first_bits: HashMap::default() }))
    }
}

impl Buckets {
    /// A row whose value or weight is null, or is not a number, counts for nothing.
    fn add(&mut self, values: &dyn Array, weights: Option<&dyn Array>) {
        let weights = weights.and_then(|weights| weights.as_primitive_opt::<Float64Type>());
        for (row, value) in values.as_primitive_opt::<Float64Type>().into_iter().flatten().enumerate() {
            let weight = weights.map_or(1.0, |weights| if weights.is_valid(row) { weights.value(row) } else { 0.0 });
            if let Some(value) = value.filter(|value| !value.is_nan() && weight > 0.0) {
                let first_bits = (value.to_bits() >> IGNORED_BITS) as u32;
                let bucket = self.by_first_bits.entry(first_bits).or_insert(Bucket { highest: value, weight: 0.0 });
                *bucket = Bucket { highest: bucket.highest.max(value), weight: bucket.weight + weight };
            }
        }
    }
}

impl Accumulator for Buckets {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        columns.first().into_iter().for_each(|values| self.add(values, columns.get(2).map(|weights| &**weights)));
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let lists = |index: usize| {
            states.get(index).and_then(|it| it.as_list_opt::<i32>()).into_iter().flat_map(|it| it.iter())
        };
        for (values, weights) in lists(0).zip(lists(1)).filter_map(|(values, weights)| values.zip(weights)) {
            self.add(&values, Some(&weights));
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let list = |part: fn(&Bucket) -> f64| {
            let parts = self.by_first_bits.values().map(|bucket| Some(part(bucket)));
            ScalarValue::List(Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>([Some(parts)])))
        };
        Ok(vec![list(|bucket| bucket.highest), list(|bucket| bucket.weight)])
    }

    /// The lowest value that, with those below it, has the share of the weight.
    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut buckets: Vec<Bucket> = self.by_first_bits.values().copied().collect();
        buckets.sort_unstable_by(|a, b| a.highest.total_cmp(&b.highest));
        let (wanted, mut seen) = (self.share * buckets.iter().map(|bucket| bucket.weight).sum::<f64>(), 0.0);
        let reaching = buckets.iter().find(|bucket| {
            seen += bucket.weight;
            seen >= wanted
        });
        Ok(reaching.or(buckets.last()).map(|bucket| bucket.highest).into())
    }

    fn size(&self) -> usize {
        size_of::<Self>() + size_of::<(u32, Bucket)>() * self.by_first_bits.capacity()
    }
}
