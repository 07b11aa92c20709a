# OSS-Fuzz publishes its builder under this one tag.
# hadolint ignore=DL3006
FROM gcr.io/oss-fuzz-base/base-builder-rust
COPY . $SRC/hfile
WORKDIR $SRC/hfile
COPY .clusterfuzzlite/build.sh $SRC/
