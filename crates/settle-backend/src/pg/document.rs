//! A state in the column `data`. In a table of the user's making, that may be JSON or bytes as well as text.

use std::error::Error;

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Debug)]
pub(super) struct Document<'a>(pub &'a [u8]);

/// All of these types travel as the text itself, `jsonb` after the version of its format.
fn prefix(kind: &Type) -> &'static [u8] {
    if *kind == Type::JSONB { &[1] } else { &[] }
}

impl<'a> FromSql<'a> for Document<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Outcome<Self> {
        Ok(Self(raw.strip_prefix(prefix(kind)).ok_or("the format of `jsonb` is unknown")?))
    }

    fn accepts(kind: &Type) -> bool {
        <&str as FromSql>::accepts(kind) || [Type::JSON, Type::JSONB, Type::BYTEA].contains(kind)
    }
}

impl ToSql for Document<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Outcome<IsNull> {
        out.extend_from_slice(prefix(kind));
        out.extend_from_slice(self.0);
        Ok(IsNull::No)
    }

    fn accepts(kind: &Type) -> bool {
        <Self as FromSql>::accepts(kind)
    }

    to_sql_checked!();
}
