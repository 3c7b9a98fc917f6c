//! Decoding records, with a short cut for the long lists of numbers in blocks of events.
//!
//! Those lists are most of what a fleet sends, and an aggregator decodes them twice. The generated code grows a list one number
//! at a time; this sizes it once. Every other field, and every list that is not packed, is left to the generated code.

use prost::{
    DecodeError, Message,
    encoding::{DecodeContext, WireType, decode_key, decode_varint},
};

use crate::v1::{Column, EventBlock, Records};

/// The same as `Records::decode`.
pub(crate) fn records(encoded: &[u8]) -> Result<Records, DecodeError> {
    decode(encoded, |records: &mut Records, field, content| match field {
        2 => block(content).map(|block| records.event_blocks.push(block)).ok(),
        _ => None,
    })
}

fn block(encoded: &[u8]) -> Result<EventBlock, DecodeError> {
    decode(encoded, |block: &mut EventBlock, field, content| match field {
        3 => add_varints(&mut block.time_deltas_us, content, signed),
        4 => add_varints(&mut block.player_ids, content, |number| number as u32),
        5 => column(content).map(|column| block.columns.push(column)).ok(),
        _ => None,
    })
}

fn column(encoded: &[u8]) -> Result<Column, DecodeError> {
    decode(encoded, |column: &mut Column, field, content| match field {
        2 => add_varints(&mut column.ints, content, signed),
        3 => {
            let (doubles, rest) = content.as_chunks();
            rest.is_empty().then(|| column.doubles.extend(doubles.iter().copied().map(f64::from_le_bytes)))
        }
        4 => add_varints(&mut column.strings, content, |number| number as u32),
        _ => None,
    })
}

/// `short_cut` is offered the number and the content of each field that has a length. It gives `None` for one that it does not
/// take, or that is malformed, and the generated code then says what is wrong.
fn decode<M: Message + Default>(
    mut encoded: &[u8],
    short_cut: impl Fn(&mut M, u32, &[u8]) -> Option<()>,
) -> Result<M, DecodeError> {
    let mut message = M::default();
    while !encoded.is_empty() {
        let (field, wire_type) = decode_key(&mut encoded)?;
        let delimited = (wire_type == WireType::LengthDelimited).then(|| split_content(encoded)).flatten();
        match delimited.filter(|(content, _)| short_cut(&mut message, field, content).is_some()) {
            Some((_, rest)) => encoded = rest,
            None => message.merge_field(field, wire_type, &mut encoded, DecodeContext::default())?,
        }
    }
    Ok(message)
}

/// The content of a field that begins with its length, and what follows it.
fn split_content(mut encoded: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = usize::try_from(decode_varint(&mut encoded).ok()?).ok()?;
    encoded.split_at_checked(length)
}

fn add_varints<T>(list: &mut Vec<T>, mut packed: &[u8], convert: impl Fn(u64) -> T) -> Option<()> {
    // Only a number's last byte has its highest bit clear.
    let count = packed.iter().filter(|byte| **byte < 0x80).count();
    if count == packed.len() {
        list.extend(packed.iter().map(|byte| convert(u64::from(*byte))));
        return Some(());
    }
    list.reserve(count);
    while !packed.is_empty() {
        let number = match *packed {
            // Numbers of one byte and of two come in no order, so a branch between them would often be mispredicted.
            [low, high, ..] if low & high < 0x80 => {
                let has_high = low >> 7;
                packed = &packed[1 + usize::from(has_high)..];
                u64::from(low & 0x7f) | u64::from(high * has_high) << 7
            }
            _ => decode_varint(&mut packed).ok()?,
        };
        list.push(convert(number));
    }
    Some(())
}

/// Undoes the zigzag of a `sint64`.
fn signed(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn any_block() -> impl Strategy<Value = EventBlock> {
        let ints = || vec((any::<i64>(), 0..64).prop_map(|(number, shift)| number >> shift), 0..6);
        let references = || vec(0..100_000_u32, 0..6);
        let column = (any::<u32>(), ints(), vec(-1e9..1e9, 0..4), references(), vec(any::<bool>(), 0..3))
            .prop_map(|(key, ints, doubles, strings, bools)| Column { key, ints, doubles, strings, bools });
        (ints(), references(), vec(column, 0..3)).prop_map(|(time_deltas_us, player_ids, columns)| EventBlock {
            name: 1,
            time_deltas_us,
            player_ids,
            columns,
            ..EventBlock::default()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_the_generated_code_on_sound_and_on_damaged_input(
            event_blocks in vec(any_block(), 0..3),
            damage in vec(any::<(usize, u8)>(), 0..3),
        ) {
            let mut encoded = Records { event_blocks, dictionary: vec!["e".into()], ..Records::default() }.encode_to_vec();
            let length = encoded.len();
            damage.into_iter().for_each(|(place, byte)| encoded[place % length] = byte);

            // Damage can make a float that equals nothing, so the encodings are compared.
            let outcome = |decoded: Result<Records, _>| decoded.ok().map(|records| records.encode_to_vec());
            prop_assert_eq!(outcome(records(&encoded)), outcome(Records::decode(&encoded[..])));
        }
    }
}
