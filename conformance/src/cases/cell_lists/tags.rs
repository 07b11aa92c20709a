//! Tag areas, and tags in the orders that exercise the dictionary.

use hfile_format::{CellType, OwnedCell, Rule, Tag};

use super::{CellList, NOW, cell, letters, noise, put, row_name};

/// The entries in the dictionary.
const ENTRIES: usize = 127;

pub(in crate::cases) fn tag_area(tags: impl IntoIterator<Item = (u8, Vec<u8>)>) -> Vec<u8> {
    let mut area = Vec::new();
    tags.into_iter().for_each(|(tag_type, value)| Tag { tag_type, value: &value }.encode(&mut area));
    area
}

pub(super) fn lists() -> Vec<CellList> {
    let mut lists = vec![
        CellList::new("no-cell-has-tags", Rule::CellTags, || with_areas(vec![Vec::new(); 3])),
        CellList::new("some-cells-have-tags", Rule::CellTags, || {
            let area = |count| tag_area((0..count).map(|index| (1, letters(1 + (index + count) % 4, 0))));
            with_areas([1, 0, 0, 2, 2, 0, 5, 1, 3, 0].map(area))
        }),
        CellList::new("tag-types", Rule::CellTags, || {
            let areas = [0, 1, 2, 8, 64, 127, 128, 254, 255]
                .map(|tag_type| tag_area([(tag_type, vec![0xff; 8]), (tag_type, Vec::new())]));
            with_areas([areas.clone(), areas].concat())
        }),
        CellList::new("tags-and-sequence-ids", Rule::CellTags, || {
            let make = |index: usize| OwnedCell {
                tags: tag_area(
                    (0..index % 3)
                        .map(|_| (Tag::TTL, (1_000_000 * (1 + index as i64 % 4)).to_be_bytes().to_vec())),
                ),
                sequence_id: (1 << (5 * (index % 12))) - 1,
                ..cell(
                    row_name(index / 2),
                    ["a", "b"][index % 2],
                    NOW,
                    CellType::PUT,
                    ["", "same", "same"][index / 2 % 3],
                )
            };
            (0..30).map(make).collect()
        }),
    ];
    // A tag's length counts its type, and an area's length two bytes more.
    for length in [127, 128, 129, 130, 255, 256, 258, 16_384, 16_386, 32_767] {
        lists.push(CellList::new(format!("tags-of-{length}"), Rule::CellTags, move || {
            let (long, short) = (tag_area([(2, noise(length - 3, 0))]), tag_area([(2, b"s".to_vec())]));
            with_areas([short.clone(), long.clone(), Vec::new(), long, short])
        }));
    }
    let mut in_turn = |name: &str, numbers: Vec<usize>, per_cell: usize| {
        lists.push(CellList::new(format!("dictionary-{name}"), Rule::EncodingTagDictionary, move || {
            let tag = |number: &usize| (1 + (number % 2) as u8, format!("t{}", number / 2).into_bytes());
            with_areas(numbers.chunks(per_cell).map(|numbers| tag_area(numbers.iter().map(tag))))
        }));
    };
    let filled = |rest: &[usize]| (0..ENTRIES).chain(rest.iter().copied()).collect::<Vec<_>>();
    in_turn("repeat-in-one-cell", vec![0, 0, 1, 0, 1, 1, 2, 0, 2], 3);
    in_turn("full", (0..ENTRIES).chain((0..ENTRIES).rev()).collect(), 4);
    in_turn("first-eviction", filled(&[127, 127, 1, 126, 2, 127]), 4);
    in_turn("evicted-tag-returns", filled(&[127, 0, 0, 2, 1, 1, 127, 4]), 1);
    // A queue would now evict 0 and 1, which were only just used.
    in_turn("hit-refreshes", filled(&[0, 1, 127, 128, 0, 1, 127, 128, 4, 2, 3, 2, 3]), 3);
    in_turn("newest-entry-is-hit", filled(&[126, 127, 126, 127, 128, 128, 126, 2, 129, 2, 129]), 2);
    in_turn(
        "turns-over",
        (0..400_usize).flat_map(|number| [number, number - number % 50, number.saturating_sub(60)]).collect(),
        8,
    );
    in_turn("evicts-within-one-cell", (0..200).chain((0..200).rev()).chain(100..150).collect(), 400);
    in_turn("random-use", noise(900, 0).into_iter().map(|byte| usize::from(byte) * 2 / 3).collect(), 6);
    lists
}

fn with_areas(areas: impl IntoIterator<Item = Vec<u8>>) -> Vec<OwnedCell> {
    areas
        .into_iter()
        .enumerate()
        .map(|(index, tags)| OwnedCell { tags, ..put(row_name(index), format!("v{index}")) })
        .collect()
}
