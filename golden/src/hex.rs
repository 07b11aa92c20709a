//! The manifest spells bytes in hex.

use serde::{Deserialize, Deserializer, de::Error};

type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

#[derive(Deserialize)]
struct Hex(#[serde(deserialize_with = "bytes")] Vec<u8>);

pub(crate) fn bytes<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<u8>, D::Error> {
    const_hex::decode(<&str>::deserialize(json)?).map_err(D::Error::custom)
}

pub(crate) fn some<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Vec<u8>>, D::Error> {
    bytes(json).map(Some)
}

pub(crate) fn pairs<'de, D: Deserializer<'de>>(json: D) -> Result<Pairs, D::Error> {
    Ok(Vec::<(Hex, Hex)>::deserialize(json)?.into_iter().map(|(name, value)| (name.0, value.0)).collect())
}
