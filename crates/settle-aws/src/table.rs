//! The DynamoDB table of locks and digests. Each item has a `LockID` and one more string.

use std::io;
use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value as Json, json};
use settle_service::Reply;

use crate::identity::Identity;
use crate::service::{Call, Service, has_code};

const CONDITION_FAILED: &str = "ConditionalCheckFailedException";

pub struct Table {
    pub name: String,
    pub service: Service,
    pub identity: Arc<Identity>,
}

impl Table {
    async fn send(&self, action: &str, mut request: Json) -> io::Result<Reply> {
        request["TableName"] = self.name.as_str().into();
        let headers = vec![
            ("content-type", "application/x-amz-json-1.0".to_owned()),
            ("x-amz-target", format!("DynamoDB_20120810.{action}")),
        ];
        let body = request.to_string();
        let call = Call { method: Method::POST, target: String::new(), headers, body: body.as_bytes() };
        self.identity.send(&self.service, &call).await
    }

    fn accept(&self, reply: Reply) -> io::Result<Reply> {
        reply.accepted().map_err(|error| io::Error::other(format!("the DynamoDB table {}: {error}", self.name)))
    }

    pub async fn get(&self, id: &str, field: &str) -> io::Result<Option<String>> {
        // A policy may allow only these attributes, which are those that tofu asks for.
        let attributes = format!("LockID, {field}");
        let request = json!({ "Key": key(id), "ProjectionExpression": attributes, "ConsistentRead": true });
        let reply = self.send("GetItem", request).await?;
        let answer: Json = serde_json::from_slice(&self.accept(reply)?.body)?;
        Ok(answer["Item"][field]["S"].as_str().map(str::to_owned))
    }

    pub async fn put(&self, id: &str, field: &str, text: &str) -> io::Result<()> {
        self.accept(self.send("PutItem", json!({ "Item": item(id, field, text) })).await?).map(drop)
    }

    /// `false` if the item exists.
    pub async fn put_if_absent(&self, id: &str, field: &str, text: &str) -> io::Result<bool> {
        let request = json!({ "Item": item(id, field, text), "ConditionExpression": "attribute_not_exists(LockID)" });
        let reply = self.send("PutItem", request).await?;
        if has_code(&reply, CONDITION_FAILED) {
            return Ok(false);
        }
        self.accept(reply).map(|_| true)
    }

    pub async fn delete(&self, id: &str) -> io::Result<()> {
        self.accept(self.send("DeleteItem", json!({ "Key": key(id) })).await?).map(drop)
    }

    /// Leaves alone an item that another has written since `text` was read, or since a first try whose reply was lost.
    pub async fn delete_if_unchanged(&self, id: &str, field: &str, text: &str) -> io::Result<()> {
        let request = json!({
            "Key": key(id),
            "ConditionExpression": format!("{field} = :text"),
            "ExpressionAttributeValues": { ":text": { "S": text } },
        });
        let reply = self.send("DeleteItem", request).await?;
        if has_code(&reply, CONDITION_FAILED) { Ok(()) } else { self.accept(reply).map(drop) }
    }
}

fn key(id: &str) -> Json {
    json!({ "LockID": { "S": id } })
}

fn item(id: &str, field: &str, text: &str) -> Json {
    json!({ "LockID": { "S": id }, field: { "S": text } })
}
