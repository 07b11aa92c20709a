//! Asking a file's Bloom filter about a key.

use std::sync::Arc;

use super::{BloomKeys, BloomMetadata};
use crate::block::Payload;
use crate::order::compare_bytes;
use crate::{Comparator, Key, Reader, Result};

/// One of a file's two filters.
#[derive(Clone, Debug)]
pub struct BloomFilter {
    /// Where its metadata block starts.
    pub offset: u64,
    /// What it holds.
    pub keys: BloomKeys,
    /// Its parameters and chunks.
    pub metadata: BloomMetadata,
}

impl BloomFilter {
    pub(crate) fn new(offset: u64, keys: BloomKeys, mut metadata: BloomMetadata) -> Result<Self> {
        if keys == BloomKeys::RowColumn {
            metadata.chunks = metadata.chunks.with_cell_keys()?;
        }
        Ok(Self { offset, keys, metadata })
    }

    /// The last chunk whose first key is no later than `bloom_key`.
    fn chunk_of(&self, comparator: Comparator, bloom_key: &[u8]) -> Option<usize> {
        let starts_by_key = |first: &[u8]| match self.keys {
            BloomKeys::RowColumn => comparator.compare(Key::trusted(first), Key::trusted(bloom_key)).is_le(),
            BloomKeys::ROWS => comparator.compare_rows(first, bloom_key).is_le(),
            BloomKeys::Row(_) => compare_bytes(first, bloom_key).is_le(),
        };
        self.metadata.chunks.count_while(starts_by_key).checked_sub(1)
    }
}

/// Probes one filter, keeping hold of the chunk that it used last.
#[derive(Clone, Default)]
pub(crate) struct BloomProber {
    chunk: Option<(usize, Arc<Payload>)>,
    /// The chunk of every key that will be asked for, if that is known.
    only_chunk: Option<usize>,
    scratch: Vec<u8>,
}

impl BloomProber {
    /// A prober for keys from `first` to `last` only. It need not search for a chunk if they share one.
    pub fn between(reader: &Reader, filter: &BloomFilter, first: Key<'_>, last: Key<'_>) -> Self {
        let [first, last] = [first, last]
            .map(|key| filter.chunk_of(reader.comparator(), filter.keys.key_for(key, &mut Vec::new())));
        Self { only_chunk: first.filter(|_| first == last), ..Self::default() }
    }

    /// False if no cell that the filter covers has the Bloom key of `key`.
    #[inline]
    pub fn may_contain(&mut self, reader: &Reader, filter: &BloomFilter, key: Key<'_>) -> Result<bool> {
        let BloomMetadata { chunks, hash, hash_count, .. } = &filter.metadata;
        if reader.comparator() != Comparator::Cell && !filter.keys.is_whole() {
            // Prefixes of catalog rows come in no order that could select a chunk.
            return Ok(true);
        }
        let bloom_key = filter.keys.key_for(key, &mut self.scratch);
        let Some(index) = self.only_chunk.or_else(|| filter.chunk_of(reader.comparator(), bloom_key)) else {
            // Several families can put a row's qualifiers out of order.
            return Ok(filter.keys == BloomKeys::RowColumn
                && chunks.get(0).is_some_and(|(_, first)| Key::trusted(first).row() == key.row()));
        };
        if self.chunk.as_ref().is_none_or(|(held, _)| *held != index) {
            let read = chunks.get(index).map(|(handle, _)| reader.bloom_chunk(handle)).transpose()?;
            self.chunk = read.map(|chunk| (index, chunk));
        }
        let bits: &[u8] = self.chunk.as_ref().map_or(&[0xff], |(_, chunk)| chunk);
        Ok(hash.probe(bloom_key).bits(*hash_count, bits.len()).all(|(byte, mask)| bits[byte] & mask != 0))
    }
}
