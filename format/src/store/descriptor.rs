//! A table's descriptor, `TABLE/.tabledesc/.tableinfo.SEQUENCE[.LENGTH]`: `PBUF` and a protobuf message.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::str::FromStr;

use super::FamilySettings;
use super::folder::{file_names, in_file};
use crate::text::Abridged;
use crate::{Error, Result, Rule, protobuf};

#[derive(prost::Message)]
struct TableSchema {
    #[prost(message, repeated, tag = "2")]
    attributes: Vec<Attribute>,
    #[prost(message, repeated, tag = "3")]
    families: Vec<FamilySchema>,
    #[prost(message, repeated, tag = "4")]
    configuration: Vec<Attribute>,
}

#[derive(prost::Message)]
struct FamilySchema {
    #[prost(bytes, tag = "1")]
    name: Vec<u8>,
    #[prost(message, repeated, tag = "2")]
    attributes: Vec<Attribute>,
    #[prost(message, repeated, tag = "3")]
    configuration: Vec<Attribute>,
}

#[derive(prost::Message)]
struct Attribute {
    #[prost(bytes, tag = "1")]
    name: Vec<u8>,
    #[prost(bytes, tag = "2")]
    value: Vec<u8>,
}

/// What a table's descriptor says of one family.
#[derive(Clone, Debug)]
pub(super) struct FamilyDescriptor {
    pub settings: FamilySettings,
    /// The table's attributes, and over them the family's.
    attributes: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl FamilyDescriptor {
    /// The families of the table in the folder `table`, by name. There are none if it has no descriptor.
    pub fn read_all(table: &Path) -> Result<BTreeMap<Vec<u8>, Self>> {
        let folder = table.join(".tabledesc");
        let mut first_error = None;
        if folder.is_dir() {
            // An update that was cut short leaves a newer file that HBase passes over.
            for name in file_names(&folder)?.iter().rev().filter(|name| name.starts_with(".tableinfo")) {
                let path = folder.join(name);
                match decode(name, &fs::read(&path).map_err(in_file(&path))?) {
                    Ok(schema) => return Self::families_of(&schema).map_err(in_file(&path)),
                    Err(error) => first_error = first_error.or(Some(in_file(&path)(error))),
                }
            }
        }
        first_error.map_or(Ok(BTreeMap::new()), Err)
    }

    fn families_of(table: &TableSchema) -> Result<BTreeMap<Vec<u8>, Self>> {
        let describe = |family: &FamilySchema| {
            let layers = [&table.attributes, &table.configuration, &family.attributes, &family.configuration];
            let pairs = layers.into_iter().flatten().map(|pair| (pair.name.clone(), pair.value.clone()));
            let own = |name: &str| family.attributes.iter().find(|pair| pair.name == name.as_bytes());
            let default = FamilySettings::default();
            let settings = FamilySettings {
                versions: parse(own("VERSIONS"), default.versions)?,
                min_versions: parse(own("MIN_VERSIONS"), default.min_versions)?,
                // -1 is for ever too.
                ttl: parse::<i32>(own("TTL"), -1)?.try_into().unwrap_or(default.ttl),
                keep_deleted_cells: parse(own("KEEP_DELETED_CELLS"), default.keep_deleted_cells)?,
                new_version_behavior: parse(own("NEW_VERSION_BEHAVIOR"), default.new_version_behavior)?,
            };
            Ok((family.name.clone(), Self { settings, attributes: pairs.collect() }))
        };
        table.families.iter().map(describe).collect()
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name.as_bytes()).and_then(|value| str::from_utf8(value).ok())
    }
}

fn decode(name: &str, bytes: &[u8]) -> Result<TableSchema> {
    let length = name.split('.').nth(3).and_then(|length| length.parse().ok()).unwrap_or(bytes.len());
    let Some(message) = bytes.get(..length).and_then(|whole| whole.strip_prefix(protobuf::MAGIC)) else {
        let expected = format!("{length} bytes that start with PBUF");
        return Err(Error::damaged(Rule::StoreFolder, "table descriptor", expected, Abridged(bytes)));
    };
    let schema: TableSchema = protobuf::decode(message, Rule::StoreFolder, "table descriptor")?;
    if schema.families.is_empty() {
        return Err(Error::damaged(Rule::StoreFolder, "table descriptor", "a column family", "none"));
    }
    Ok(schema)
}

fn parse<T: FromStr>(attribute: Option<&Attribute>, default: T) -> Result<T> {
    let Some(Attribute { name, value }) = attribute else { return Ok(default) };
    let text = String::from_utf8_lossy(value).to_ascii_lowercase();
    text.parse()
        .map_err(|_| Error::damaged(Rule::StoreFolder, Abridged(name), "a valid setting", Abridged(value)))
}
