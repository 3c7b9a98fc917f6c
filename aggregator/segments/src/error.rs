//! What can go wrong with a file.

/// The result of an operation on files.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read or written.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The folder or the object store failed, as this sentence says. A retry can help.
    #[error("{0}")]
    Unavailable(String),
    /// There is no file at this path.
    #[error("the segment {0} is missing")]
    Missing(String),
    /// The file is not what was written.
    #[error("the segment {path} is damaged: {cause}")]
    #[allow(missing_docs, reason = "the names say all")]
    Damaged { path: String, cause: String },
    /// Some rows could not be put in the form that was asked for.
    #[error("rows cannot be converted: {0}")]
    Conversion(String),
}

impl Error {
    /// The path of the file that is at fault, if one is.
    pub fn suspect_path(&self) -> Option<&str> {
        match self {
            Self::Missing(path) | Self::Damaged { path, .. } => Some(path),
            Self::Unavailable(_) | Self::Conversion(_) => None,
        }
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::Conversion(error.to_string())
    }
}

impl From<parquet::errors::ParquetError> for Error {
    fn from(error: parquet::errors::ParquetError) -> Self {
        Self::Conversion(error.to_string())
    }
}
