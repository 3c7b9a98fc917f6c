//! The dashboard.

pub(crate) fn routes() -> axum::Router<crate::backend::Backend> {
    axum::Router::new()
}
