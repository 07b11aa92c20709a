//! Keys, rows and names to ask a file for: those it has, and their closest neighbours.

use hfile_format::{CellType, Comparator, Key, OwnedCell, OwnedKey};

use super::cells::{key, legal_row};
use super::pieces::{Alphabet, Numbers};
use crate::Dice;
use crate::recipe::Recipe;

/// Where a probe lies, from a cell.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    At,
    RowStart,
    OtherRowStart,
    RowEnd,
    ColumnStart,
    OtherColumn,
    OtherRow,
    NextTimestamp,
    OtherTimestamp,
    OtherType,
    Separator,
    FileEdge,
}

const PLACES: [Place; 14] = {
    use Place::*;
    [
        At,
        At,
        RowStart,
        OtherRowStart,
        RowEnd,
        ColumnStart,
        OtherColumn,
        OtherColumn,
        OtherRow,
        NextTimestamp,
        OtherTimestamp,
        OtherType,
        Separator,
        FileEdge,
    ]
};

/// Keys for one cursor's seeks, in an order that goes forward, back, or to and fro.
pub fn seek_keys(dice: &mut Dice, recipe: &Recipe) -> Vec<OwnedKey> {
    let (cells, comparator) = (&recipe.cells, recipe.options.comparator);
    // Some readers can only go forward, and only to the start of a row.
    let is_modest = dice.one_in(5);
    let places = match dice.one_in(2) {
        _ if is_modest => vec![Place::RowStart, Place::OtherRowStart],
        true => dice.some_of(&PLACES),
        false => PLACES.to_vec(),
    };
    let alphabet = Alphabet::any(dice);
    let mut keys: Vec<_> = (indexes(dice, cells).into_iter())
        .map(|index| {
            let place = dice.pick(&places);
            probe(dice, comparator, alphabet, place, cells, index)
        })
        .collect();
    let order = if is_modest { 1 } else { dice.below(4) };
    if let 1 | 2 = order {
        keys.sort_by(|left, right| comparator.compare(left.as_key(), right.as_key()));
    }
    if order == 2 {
        keys.reverse();
    }
    keys
}

/// Rows to look up, present and absent, ascending and distinct. The last is not empty.
pub fn get_rows(dice: &mut Dice, recipe: &Recipe) -> Vec<Vec<u8>> {
    let (cells, comparator) = (&recipe.cells, recipe.options.comparator);
    let (alphabet, miss_odds) = (Alphabet::any(dice), dice.pick(&[2, 4, 1000]));
    // A wrong Bloom probe may hide only one row.
    let asks_for_all = cells.len() <= 1000 && !cells.is_empty() && dice.one_in(2);
    let mut rows = Vec::new();
    for index in if asks_for_all { (0..cells.len()).collect() } else { indexes(dice, cells) } {
        let row = cells.get(index).map_or(&[][..], |cell| cell.key.as_key().row());
        let misses = cells.is_empty() || dice.one_in(miss_odds);
        if misses {
            rows.push(legal_row(comparator, alphabet.neighbour(dice, row)));
        }
        if !cells.is_empty() && (!misses || dice.one_in(2)) {
            rows.push(row.to_vec());
        }
    }
    rows.sort_by(|left, right| comparator.compare_rows(left, right));
    rows.dedup();
    // Many ways to split a line lose an empty last field.
    if rows.last().is_none_or(Vec::is_empty) {
        rows.push(b"z,,".to_vec());
    }
    rows
}

/// The name of one of the file's meta blocks, or one close to it. It is not empty.
pub fn meta_name(dice: &mut Dice, recipe: &Recipe) -> Vec<u8> {
    let names: Vec<_> = recipe.options.meta_blocks.keys().collect();
    let name = dice.choose(&names).map_or(&b"m"[..], |name| name);
    let name = if dice.one_in(3) { Alphabet::any(dice).neighbour(dice, name) } else { name.to_vec() };
    if name.is_empty() { vec![0] } else { name }
}

/// The cells around which to probe: anywhere, or on a short walk.
fn indexes(dice: &mut Dice, cells: &[OwnedCell]) -> Vec<usize> {
    let last = cells.len().saturating_sub(1);
    let is_bulky = cells.len() > 1000
        || cells.iter().take(8).any(|cell| cell.key.as_key().as_bytes().len() + cell.value.len() > 2000);
    let count = if is_bulky { dice.between(1, 5) } else { dice.between(1, (8 + 2 * cells.len()).min(120)) };
    let (walks, mut index) = (dice.one_in(2), dice.between(0, last));
    let mut next = || {
        index = match dice.below(10) {
            0 => dice.pick(&[0, last]),
            _ if walks => (index + dice.below(4)).saturating_sub(dice.below(3)).min(last),
            _ => dice.between(0, last),
        };
        index
    };
    (0..count).map(|_| next()).collect()
}

fn probe(
    dice: &mut Dice,
    comparator: Comparator,
    alphabet: Alphabet,
    place: Place,
    cells: &[OwnedCell],
    index: usize,
) -> OwnedKey {
    let start =
        |row, family, qualifier: &[u8]| key(comparator, row, family, qualifier, i64::MAX, CellType::MAXIMUM);
    let Some(cell) = cells.get(index).map(|cell| cell.key.as_key()) else {
        return start(alphabet.string(dice, 1), b"", b"");
    };
    let (row, family, qualifier) = (cell.row().to_vec(), cell.family(), cell.qualifier());
    let (timestamp, cell_type) = (cell.timestamp(), cell.cell_type());
    let any_type =
        |dice: &mut Dice| dice.pick(&[cell_type, CellType::MAXIMUM, CellType::PUT, CellType::DELETE_COLUMN]);
    match place {
        Place::At => cell.to_owned(),
        Place::RowStart => start(row, b"", b""),
        Place::OtherRowStart => start(alphabet.neighbour(dice, &row), b"", b""),
        Place::RowEnd => key(comparator, row, b"", b"", dice.pick(&[0, i64::MAX]), CellType::MINIMUM),
        Place::ColumnStart => start(row, family, dice.pick(&[qualifier, qualifier, b""])),
        Place::OtherColumn => {
            let qualifier = alphabet.neighbour(dice, qualifier);
            key(comparator, row, family, &qualifier, dice.pick(&[timestamp, i64::MAX, 0]), any_type(dice))
        }
        Place::OtherRow => {
            key(comparator, alphabet.neighbour(dice, &row), family, qualifier, timestamp, cell_type)
        }
        Place::NextTimestamp => {
            let timestamp = timestamp.saturating_add(dice.pick(&[1, -1])).max(0);
            key(comparator, row, family, qualifier, timestamp, any_type(dice))
        }
        Place::OtherTimestamp => {
            let timestamp = dice.pick(&Numbers::ALL).after(dice, timestamp);
            key(comparator, row, family, qualifier, timestamp, any_type(dice))
        }
        Place::OtherType => key(comparator, row, family, qualifier, timestamp, other_type(dice, cell)),
        Place::Separator => comparator.separator(cells[index.saturating_sub(1)].key.as_key(), cell),
        Place::FileEdge => start(dice.pick::<&[u8]>(&[b"", b"\x00", &[0xff; 9]]).to_vec(), b"", b""),
    }
}

fn other_type(dice: &mut Dice, cell: Key<'_>) -> CellType {
    match dice.below(4) {
        0 => CellType::MAXIMUM,
        1 if !cell.family().is_empty() => CellType::MINIMUM,
        _ => dice.pick(&CellType::STORED),
    }
}
