//! AMD's JSON files, whose rows gain columns from release to release.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{DeserializeOwned, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::file::{Bytes, without_bom};

/// Reads a file. The error has its name and the cause.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T, String> {
    let bytes = Bytes::map(path).map_err(|error| format!("{}: {error}", path.display()))?;
    serde_json::from_slice(without_bom(&bytes))
        .map_err(|error| format!("{}: damaged or cut short: {error}", path.display()))
}

/// A string of the program's, which rocprofv3 copies whether or not it is UTF-8.
pub(crate) fn lossy<'de, D: Deserializer<'de>>(json: D) -> Result<String, D::Error> {
    struct Lossy;

    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }

    json.deserialize_bytes(Lossy)
}

/// The first columns of a row, as a tuple.
pub(crate) struct Leading<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Leading<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Columns<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Columns<T> {
            type Value = Leading<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a row")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut row: A) -> Result<Self::Value, A::Error> {
                let leading = T::deserialize(SeqAccessDeserializer::new(&mut row))?;
                while row.next_element::<IgnoredAny>()?.is_some() {}
                Ok(Leading(leading))
            }
        }

        deserializer.deserialize_seq(Columns(PhantomData))
    }
}
