//! A valid file together with its model.

use std::sync::Arc;

use hfile_format::verify::{Severity, verify_open};
use hfile_format::{
    AesKey, CellType, Comparator, Key, OwnedCell, OwnedKey, ReadOptions, Reader, Result, WriteOptions,
};
use hfile_golden::GoldenFile;

use super::Model;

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
    /// A file that comes with no list of cells. The reference's reading counts, once the file verifies.
    pub fn verified(bytes: Vec<u8>, mut secrets: Secrets) -> Result<Self> {
        let reader = Reader::new(bytes.clone(), &secrets.read_options())?;
        if let Some(worst) = verify_open(&reader, 1).worst().filter(|worst| worst.severity > Severity::Quirk)
        {
            return Err(worst.error.clone());
        }
        let (mut cursor, mut cells) = (reader.cursor(), Vec::new());
        while let Some(cell) = cursor.next_cell()? {
            cells.push(cell.to_owned());
        }
        secrets.master_key.take_if(|_| reader.trailer().wrapped_key.is_none());
        Self::new(bytes, cells, secrets)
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

/// A cell of a golden manifest.
pub fn golden_cell(cell: hfile_golden::Cell) -> Result<OwnedCell> {
    let key =
        OwnedKey::new(&cell.row, &cell.family, &cell.qualifier, cell.timestamp, CellType(cell.type_code))?;
    Ok(OwnedCell { key, value: cell.value, tags: cell.tags, sequence_id: cell.sequence_id })
}
