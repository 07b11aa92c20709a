//! What a file must answer, worked out from a sorted list of cells.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use hfile_format::{
    AesKey, CellType, Comparator, Key, OwnedCell, OwnedKey, ReadOptions, Reader, Result, TagStorage,
    WriteOptions, write_to_vec,
};
use hfile_golden::GoldenFile;

use crate::protocol::{Line, Query};

/// A file's contents.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The cells as stored, in order.
    pub cells: Vec<OwnedCell>,
    /// That order.
    pub comparator: Comparator,
    /// The file info.
    pub file_info: BTreeMap<Vec<u8>, Vec<u8>>,
    /// The index key of the middle data block.
    pub mid_key: Option<OwnedKey>,
    /// The meta blocks, by name.
    pub meta_blocks: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Model {
    /// The index of the cell on each line of the answer, or `None` for the line `none`.
    /// `info` and `meta` have no such lines.
    pub fn positions(&self, query: &Query) -> Vec<Option<usize>> {
        let count = self.cells.len();
        match query {
            Query::Scan => (0..count).map(Some).collect(),
            Query::ReverseScan => (0..count).rev().map(Some).collect(),
            Query::Seek(keys) => {
                keys.iter().map(|key| Some(self.count_before(key)).filter(|&index| index < count)).collect()
            }
            Query::Before(keys) => keys.iter().map(|key| self.count_before(key).checked_sub(1)).collect(),
            Query::Get(rows) => rows.iter().flat_map(|row| self.row(row)).map(Some).collect(),
            Query::Info | Query::Meta(_) => Vec::new(),
        }
    }

    /// The data lines of the full answer.
    pub fn answer(&self, query: &Query) -> Vec<Line> {
        let bytes = |key: &OwnedKey| key.as_key().as_bytes().to_vec();
        match query {
            Query::Info => [Line::Count(self.cells.len() as i128)]
                .into_iter()
                .chain(self.cells.first().map(|cell| Line::First(bytes(&cell.key))))
                .chain(self.cells.last().map(|cell| Line::Last(bytes(&cell.key))))
                .chain(self.mid_key.as_ref().map(|key| Line::Mid(bytes(key))))
                .chain(self.file_info.iter().map(|(name, value)| Line::Entry(name.clone(), value.clone())))
                .collect(),
            Query::Meta(name) => vec![self.meta_blocks.get(name).cloned().map_or(Line::None, Line::Block)],
            _ => (self.positions(query).into_iter())
                .map(|position| position.map_or(Line::None, |index| Line::Cell(self.cells[index].clone())))
                .collect(),
        }
    }

    fn count_before(&self, key: &OwnedKey) -> usize {
        self.cells.partition_point(|cell| self.comparator.compare(cell.key.as_key(), key.as_key()).is_lt())
    }

    fn row(&self, row: &[u8]) -> Range<usize> {
        let order = |cell: &OwnedCell| self.comparator.compare_rows(cell.key.as_key().row(), row);
        self.cells.partition_point(|cell| order(cell).is_lt())
            ..self.cells.partition_point(|cell| order(cell).is_le())
    }
}

/// What a file needs from outside itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Secrets {
    /// The key that wraps an encrypted file's own.
    pub master_key: Option<AesKey>,
    /// The dictionary of its ZSTD blocks.
    pub dictionary: Option<Arc<[u8]>>,
}

impl Secrets {
    /// Those that a file written with `options` needs.
    pub fn of(options: &WriteOptions) -> Self {
        Self {
            master_key: options.master_key.clone().filter(|_| options.encryption != Default::default()),
            dictionary: (options.codec.zstd_dictionary.clone())
                .filter(|_| options.codec.compression == hfile_format::Compression::Zstd),
        }
    }

    /// The same, for the reference reader.
    pub fn read_options(&self) -> ReadOptions {
        let Self { master_key, dictionary } = self.clone();
        ReadOptions { master_key, zstd_dictionary: dictionary, ..ReadOptions::default() }
    }
}

/// A valid file, with what it must answer.
#[derive(Clone, Debug)]
pub struct Specimen {
    /// The file.
    pub bytes: Vec<u8>,
    /// Its contents.
    pub model: Model,
    /// What it needs to be read.
    pub secrets: Secrets,
}

impl Specimen {
    /// Writes `cells`. The model has them without the tags or sequence ids that `options` drop.
    pub fn write(cells: Vec<OwnedCell>, options: &WriteOptions) -> Result<Self> {
        let bytes = write_to_vec(cells.iter().map(OwnedCell::as_cell), options)?;
        let mut specimen = Self::new(bytes, stored_cells(cells, options), Secrets::of(options))?;
        specimen.model.comparator = options.comparator;
        specimen.model.meta_blocks.clone_from(&options.meta_blocks);
        Ok(specimen)
    }

    /// A file that is known to hold `cells`. What depends on its layout is read from it: the order, the file
    /// info, the mid key and the meta blocks.
    pub fn new(bytes: Vec<u8>, cells: Vec<OwnedCell>, secrets: Secrets) -> Result<Self> {
        let mut specimen = Self { bytes, model: Model { cells, ..Model::default() }, secrets };
        let (reader, model) = (specimen.open()?, &mut specimen.model);
        model.comparator = reader.comparator();
        model.file_info =
            reader.file_info().entries().map(|(name, value)| (name.into(), value.into())).collect();
        model.mid_key = reader.mid_key()?;
        for (_, name) in reader.meta_index().entries() {
            model.meta_blocks.extend(reader.meta_block(name)?.map(|block| (name.to_vec(), block)));
        }
        Ok(specimen)
    }

    /// The same cells in another valid file.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> Result<Self> {
        Self::new(bytes, self.model.cells.clone(), self.secrets.clone())
    }

    /// A file that HBase wrote, with all that its manifest says of it.
    pub fn golden(file: &GoldenFile) -> Result<Self> {
        let mut mid_key = file.info.mid.as_deref();
        if file.release.starts_with("0.94") && hfile_format::Trailer::read(file.bytes())?.0.index_levels > 1 {
            // That release takes the whole length of a leaf's entry for the length of its key.
            mid_key = mid_key.map(|key| &key[..key.len() - 12]);
        }
        let model = Model {
            cells: file.cells().into_iter().map(golden_cell).collect::<Result<_>>()?,
            comparator: if file.option("comparator") == Some("meta") {
                Comparator::Meta
            } else {
                Comparator::Cell
            },
            file_info: file.info.entries.iter().cloned().collect(),
            mid_key: mid_key.map(Key::parse).transpose()?.map(Key::to_owned),
            meta_blocks: file.meta_blocks.iter().cloned().collect(),
        };
        let master_key = file.master_key.as_deref().map(AesKey::new).transpose()?;
        let secrets = Secrets { master_key, dictionary: file.dictionary().map(Into::into) };
        Ok(Self { bytes: file.bytes().to_vec(), model, secrets })
    }

    /// What the reference reader needs for it.
    pub fn read_options(&self) -> ReadOptions {
        self.secrets.read_options()
    }

    /// The file in the reference reader.
    pub fn open(&self) -> Result<Reader> {
        Reader::new(self.bytes.clone(), &self.read_options())
    }
}

/// The cells as a file written with `options` holds them.
pub fn stored_cells(mut cells: Vec<OwnedCell>, options: &WriteOptions) -> Vec<OwnedCell> {
    for cell in &mut cells {
        if options.tags == TagStorage::Absent {
            cell.tags.clear();
        }
        if !options.sequence_ids {
            cell.sequence_id = 0;
        }
    }
    cells
}

/// A cell of a golden manifest.
pub fn golden_cell(cell: hfile_golden::Cell) -> Result<OwnedCell> {
    let key =
        OwnedKey::new(&cell.row, &cell.family, &cell.qualifier, cell.timestamp, CellType(cell.type_code))?;
    Ok(OwnedCell { key, value: cell.value, tags: cell.tags, sequence_id: cell.sequence_id })
}
