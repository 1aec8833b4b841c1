//! The table of states.

use std::{fmt, io};

use settle_service::Arguments;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::document::Document;
use super::failed;

/// Ids are the keys of locks, so all tables of a database draw them from one sequence.
const SEQUENCE: &str = "public.global_states_id_seq";
/// In a table of the user's own, a name may be `citext` or an enum.
const AS_THE_COLUMN: Type = Type::UNKNOWN;

pub(super) struct Table {
    schema: String,
    name: String,
    index: String,
    creates_schema: bool,
    creates_table: bool,
    creates_index: bool,
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}

impl Table {
    pub fn new(arguments: Arguments) -> Self {
        let variable = |name: &str| format!("PG_{}", name.to_uppercase());
        let text = |name, default: &str| arguments.text_or(name, &[&variable(name)]).unwrap_or(default.to_owned());
        let flag = |name| arguments.flag(name, &[&variable(name)]);
        Self {
            schema: text("schema_name", "terraform_remote_state"),
            name: text("table_name", "states"),
            index: text("index_name", "states_by_name"),
            creates_schema: !flag("skip_schema_creation"),
            creates_table: !flag("skip_table_creation"),
            creates_index: !flag("skip_index_creation"),
        }
    }

    /// The advisory lock that stands for rows that do not exist yet: minus the FNV-1 hash of the table's names.
    pub fn creation_key(&self) -> i64 {
        let bytes = self.schema.bytes().chain([0]).chain(self.name.bytes());
        -i64::from(bytes.fold(0x811c_9dc5_u32, |hash, byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte)))
    }

    fn sql_name(&self) -> String {
        format!("{}.{}", quoted(&self.schema), quoted(&self.name))
    }

    /// Creates only what is missing, since even `IF NOT EXISTS` needs the right to create.
    pub async fn create(&self, client: &Client) -> io::Result<()> {
        let (schema, table, index) = (quoted(&self.schema), self.sql_name(), quoted(&self.index));
        let columns =
            format!("id bigint NOT NULL DEFAULT nextval('{SEQUENCE}') PRIMARY KEY, name text UNIQUE, data text");
        let steps = [
            (self.creates_schema, "to_regnamespace", schema.clone(), format!("CREATE SCHEMA {schema}")),
            (self.creates_table, "to_regclass", SEQUENCE.to_owned(), format!("CREATE SEQUENCE {SEQUENCE} AS bigint")),
            (self.creates_table, "to_regclass", table.clone(), format!("CREATE TABLE {table} ({columns})")),
            (
                self.creates_index,
                "to_regclass",
                format!("{schema}.{index}"),
                format!("CREATE UNIQUE INDEX {index} ON {table} (name)"),
            ),
        ];
        for (_, lookup, name, statement) in steps.iter().filter(|(is_wanted, ..)| *is_wanted) {
            let query = format!("SELECT WHERE {lookup}($1::text) IS NOT NULL");
            // Another run may create it in between.
            if !exists(client, &query, name).await?
                && let Err(error) = client.batch_execute(statement).await
                && !exists(client, &query, name).await?
            {
                return Err(failed(error));
            }
        }
        Ok(())
    }

    /// A table that is yet to be created has no rows.
    async fn select(
        &self,
        client: &Client,
        query: &str,
        values: &[(&(dyn ToSql + Sync), Type)],
    ) -> io::Result<Vec<Row>> {
        match client.query_typed(query, values).await {
            Err(error) if self.creates_table && error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(Vec::new()),
            result => result.map_err(failed),
        }
    }

    pub async fn names(&self, client: &Client) -> io::Result<Vec<String>> {
        let rows = self
            .select(client, &format!("SELECT name::text FROM {} WHERE name IS NOT NULL", self.sql_name()), &[])
            .await?;
        rows.iter().map(|row| row.try_get(0).map_err(failed)).collect()
    }

    pub async fn id(&self, client: &Client, workspace: &str) -> io::Result<Option<i64>> {
        let query = format!("SELECT id::bigint FROM {} WHERE name = $1", self.sql_name());
        let rows = self.select(client, &query, &[(&workspace, AS_THE_COLUMN)]).await?;
        rows.first().map(|row| row.try_get(0)).transpose().map_err(failed)
    }

    pub async fn read(&self, client: &Client, workspace: &str) -> io::Result<Vec<u8>> {
        let query = format!("SELECT data FROM {} WHERE name = $1 AND data IS NOT NULL", self.sql_name());
        let rows = self.select(client, &query, &[(&workspace, AS_THE_COLUMN)]).await?;
        rows.first().map_or(Ok(Document(&[])), |row| row.try_get(0)).map(|data| data.0.to_vec()).map_err(failed)
    }

    async fn data_type(&self, client: &Client) -> io::Result<Type> {
        let query = format!("SELECT (SELECT data FROM {} LIMIT 0)", self.sql_name());
        let row = client.query_typed_one(&query, &[]).await.map_err(failed)?;
        Ok(row.columns().first().map_or(Type::TEXT, |column| column.type_().clone()))
    }

    /// Returns the row's id.
    pub async fn write(&self, client: &Client, workspace: &str, text: &str) -> io::Result<i64> {
        let query = format!(
            "INSERT INTO {} (name, data) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET data = $2 RETURNING id::bigint",
            self.sql_name()
        );
        let data_type = self.data_type(client).await?;
        let values: [(&(dyn ToSql + Sync), _); 2] =
            [(&workspace, AS_THE_COLUMN), (&Document(text.as_bytes()), data_type)];
        client.query_typed_one(&query, &values).await.and_then(|row| row.try_get(0)).map_err(failed)
    }

    pub async fn delete(&self, client: &Client, workspace: &str) -> io::Result<()> {
        let query = format!("DELETE FROM {} WHERE name = $1", self.sql_name());
        client.query_typed(&query, &[(&workspace, AS_THE_COLUMN)]).await.map(drop).map_err(failed)
    }
}

async fn exists(client: &Client, query: &str, name: &str) -> io::Result<bool> {
    Ok(!client.query_typed(query, &[(&name, Type::TEXT)]).await.map_err(failed)?.is_empty())
}
