//! Connections that a test's double answers, in place of the provider.

use std::sync::Arc;

use async_trait::async_trait;
use settle_provider::{Problem, Provider, ProviderFactory, Schemas};

use super::Build;

struct DoubleFactory {
    double: Arc<dyn Provider>,
    schemas: Arc<dyn Schemas>,
}

#[async_trait]
impl ProviderFactory for DoubleFactory {
    fn version(&self) -> String {
        super::connection::DEVELOPMENT_VERSION.to_owned()
    }

    async fn schemas(&self) -> Result<Arc<dyn Schemas>, Problem> {
        Ok(self.schemas.clone())
    }

    async fn start(&self) -> Result<Arc<dyn Provider>, Problem> {
        Ok(self.double.clone())
    }
}

impl Build {
    /// A build that can start nothing but the double.
    pub(super) fn doubled_by(&self, double: Arc<dyn Provider>) -> Self {
        let (source, schemas) = (self.source.clone(), self.schemas.clone());
        let original = self.original.clone().unwrap_or_else(|| Arc::new(self.clone()));
        Self {
            source,
            factory: Arc::new(DoubleFactory { double, schemas: schemas.clone() }),
            schemas,
            original: Some(original),
        }
    }
}
