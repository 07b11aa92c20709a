//! Public bug reports, and the cases that would have caught each.
//!
//! `HBASE-n` is in Apache's JIRA, `hudi#n` on GitHub, and `HFileSDK@x` is a commit of `gauss1314/HFileSDK`.

/// Each report, with the start of the ids of its cases.
pub(super) const REPORTS: &[(&str, &[&str])] = &[
    (
        "hudi#13873",
        &[
            "damage/encryption/wrapped-key-in-a-plain-file",
            "damage/file-info/hfile.avg",
            "damage/key/none/of-",
            "damage/file-info/key-value-version-misnamed",
            "write/cells/none/no-family-or-qualifier",
        ],
    ),
    (
        "hudi#13932",
        &[
            "read/dialect/no-checksum-slots",
            "read/checksum/null/every-block",
            "write/checksum/null/every-block",
        ],
    ),
    (
        "hudi#18450",
        &["read/index/keys-of-", "write/index/keys-of-", "read/meta/names-of-", "write/meta/names-of-"],
    ),
    ("hudi#19071", &["read/dialect/index-keys-cut-after-the-row", "write/index/root-of-2"]),
    ("hudi#19083", &["write/index/root-of-3", "damage/header/previous-offset/its-own"]),
    ("hudi#13978", &["write/block-size/"]),
    (
        "HFileSDK@14aa014",
        &[
            "write/tags/none/some-cells",
            "write/cells/none/no-sequence-ids",
            "damage/file-info/hfile.max-tags-len-misnamed",
        ],
    ),
    ("hudi#13166", &["read/index/18-leaves-of-one-entry", "read/index/4200-blocks", "read/index/300-blocks"]),
    ("hudi#12931", &["read/index/gaps-before-blocks"]),
    ("HBASE-14283", &["read/index/between-data-blocks"]),
    ("HBASE-16288", &["write/index/keys-over-the-chunk-size"]),
    ("HBASE-27940", &["read/index/uneven-leaves/info"]),
    ("HBASE-25115", &["read/basic/1-cells"]),
    (
        "hudi#18941",
        &[
            "read/cells/none/rows-in-unicode",
            "write/refuse/rows-as-utf-16",
            "write/refuse/rows-as-signed-bytes",
        ],
    ),
    (
        "unsorted bulk loads",
        &[
            "write/refuse/rows-as-numbers",
            "write/refuse/qualifiers/",
            "write/refuse/rising-timestamps",
            "write/refuse/put-before-delete",
        ],
    ),
    (
        "HBASE-27580, HBASE-28482",
        &[
            "read/tags/prefix/compressed/tags-and",
            "read/tags/diff/compressed/tags-and",
            "read/tags/fast-diff/compressed/tags-and",
        ],
    ),
    ("HBASE-15085", &["damage/encoding/none/file-info-says-diff", "damage/encoding/diff/"]),
    ("HBASE-15035", &["write/tags/none/tags-and-sequence-ids"]),
    ("HBASE-26856", &["read/cells/fast-diff/equal-values"]),
    ("HBASE-23788", &["write/cells/row-index-v1/3000-rows", "write/block-size/row-index-v1/default"]),
    (
        "HBASE-8436",
        &["read/golden/1.7.2/v3.0-prefix-tree-one-cell", "damage/encoding/prefix/file-info-says-slow-diff"],
    ),
    ("HFileSDK@56c169d", &["read/bloom/murmur/row/", "write/bloom/murmur/row/"]),
    ("HFileSDK@6b56297", &["read/bloom/row/107-keys", "write/bloom/row/107-keys"]),
    ("HBASE-22835", &["read/bloom/rowcol/wide-rows", "read/bloom/rowcol/rows-wider-than-a-chunk"]),
    ("HBASE-27706", &["read/codec/zstd/one-cell", "read/codec/zstd-bare/one-cell"]),
    (
        "aircompressor#35, doris#40862",
        &[
            "read/codec/snappy/incompressible-payload",
            "write/codec/snappy/incompressible-payload",
            "read/codec/lz4/incompressible-payload",
            "write/codec/lz4/incompressible-payload",
        ],
    ),
    ("HBASE-26353", &["damage/codec/zstd/no-dictionary", "damage/codec/zstd/wrong-dictionary"]),
    ("HBASE-21810", &["read/codec/snappy/one-cell", "damage/trailer/unknown-codec-is-refused"]),
    (
        "HBASE-27094, HBASE-25181",
        &[
            "read/encryption/every-block/small-checksum-chunks",
            "read/encryption/key-hash",
            "damage/encryption/wrong-master-key",
        ],
    ),
    ("HBASE-16189, hudi#5004", &["read/dialect/comparator-", "damage/trailer/unknown-comparator"]),
    ("HBASE-21008", &["read/dialect/protobuf-time-range", "write/file-info/only-put"]),
    (
        "HBASE-7647",
        &[
            "read/version/2.0/one-cell",
            "read/version/2.1/one-cell",
            "read/version/2.2/one-cell",
            "read/version/2.3/one-cell",
        ],
    ),
    (
        "HBASE-28065",
        &["damage/header/on-disk-size/", "damage/header/uncompressed-size/", "damage/header/data-size/"],
    ),
    (
        "hudi#19332",
        &["damage/cut/3.3/after-block", "damage/cut/3.3/by-", "damage/header/middle-block-zeroed"],
    ),
    (
        "HBASE-9649, HBASE-10371",
        &["read/cells/none/none/", "read/bloom/row/no-cells", "damage/cut/3.3/to-0-bytes"],
    ),
];
