//! From a statement to its answer.
//!
//! The session has the tables that the statement names, and nothing else: no object store, no file format, no temporary
//! folder, and no table of settings.

use std::{collections::BTreeSet, sync::Arc};

use bytes::Bytes;
use datafusion::{
    catalog::MemorySchemaProvider,
    common::TableReference,
    error::Result,
    execution::{
        SessionStateBuilder,
        disk_manager::{DiskManagerBuilder, DiskManagerMode},
        object_store::ObjectStoreUrl,
        runtime_env::RuntimeEnvBuilder,
    },
    prelude::{SQLOptions, SessionConfig, SessionContext},
};
use matchspool_tables::{
    catalog::{EVENT_SCHEMA, EventTables, Table, event_table_name},
    column,
    events::{self, layout::column_name},
    exchange::{Failure, Order},
};

use crate::{
    aggregator::Aggregator,
    answer,
    explaining::{explain, no_such, refusal},
    functions,
    provider::Provider,
    sources::Sources,
    statement::{READ_ONLY, Tokens},
};

/// DataFusion's sorts, joins and groups may take this much of the process's memory. Stopping there is cheaper than dying.
const POOL_PERCENT: u64 = 75;

const CATALOG: &str = "matchspool";

pub(crate) async fn answer(order: &Order, aggregator: Arc<Aggregator>, threads: usize) -> Result<Bytes, Failure> {
    let mut tokens = Tokens::of(&order.sql)?;
    // This refuses what it can before any row has been asked for.
    tokens.parse()?;
    let sources = Arc::new(Sources::new(aggregator, order).map_err(|error| explain(&error, &tokens))?);
    let mut event_tables = EventTables::new();
    if tokens.place_of_word(EVENT_SCHEMA).is_some() {
        event_tables = sources.event_tables().map_err(|error| explain(&error, &tokens))?;
        let columns = event_tables.values().flat_map(|attributes| attributes.keys()).map(|name| column_name(name));
        let own_names: BTreeSet<String> = event_tables.keys().cloned().chain(columns).collect();
        tokens.keep_case_of(|word| own_names.contains(word));
    }
    let (statement, failed) = (tokens.parse()?, |error| explain(&error, &tokens));

    let session = open(order, threads).map_err(failed)?;
    let state = session.state();
    for reference in state.resolve_table_references(&statement).map_err(failed)? {
        if let Some(provider) = provider(&reference, &sources, &event_tables) {
            session.register_table(reference, Arc::new(provider)).map_err(failed)?;
        } else if reference.schema().is_some() || !state.table_functions().contains_key(reference.table()) {
            return Err(no_such_table(&reference, &sources, &tokens));
        }
    }

    let plan = state.statement_to_plan(statement).await.map_err(failed)?;
    let only_reading = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
    only_reading.verify_plan(&plan).map_err(|_| refusal(READ_ONLY.into(), None))?;
    let rows = session.execute_logical_plan(plan).await.map_err(failed)?.execute_stream().await.map_err(failed)?;
    answer::write(rows, order, failed).await
}

fn open(order: &Order, threads: usize) -> Result<SessionContext> {
    let mut config =
        SessionConfig::new().with_target_partitions(threads).with_default_catalog_and_schema(CATALOG, "main");
    config.options_mut().sql_parser.collect_spans = true;
    let runtime = RuntimeEnvBuilder::new()
        .with_memory_limit(usize::try_from(order.max_memory_bytes / 100 * POOL_PERCENT).unwrap_or(usize::MAX), 1.0)
        .with_disk_manager_builder(DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled))
        .build_arc()?;
    runtime.deregister_object_store(ObjectStoreUrl::local_filesystem().as_ref())?;

    let builder = SessionStateBuilder::new().with_config(config).with_runtime_env(runtime).with_default_features();
    let session = SessionContext::new_with_state(builder.with_file_formats(Vec::new()).build());
    functions::register(&session);
    if let Some(catalog) = session.catalog(CATALOG) {
        catalog.register_schema(EVENT_SCHEMA, Arc::new(MemorySchemaProvider::new()))?;
    }
    Ok(session)
}

fn provider(reference: &TableReference, sources: &Arc<Sources>, event_tables: &EventTables) -> Option<Provider> {
    let (table, event_name, headings) = match reference {
        TableReference::Bare { table } => Table::named(table).map(|table| (table, None, table.headings()))?,
        TableReference::Partial { schema, table: name } if **schema == *EVENT_SCHEMA => {
            (Table::Events, Some(name.to_string()), events::headings(event_tables.get(&**name)?))
        }
        _ => return None,
    };
    Some(Provider { sources: sources.clone(), table, event_name, schema: column::schema(headings) })
}

fn no_such_table(reference: &TableReference, sources: &Sources, tokens: &Tokens) -> Failure {
    let event_names = sources.event_tables().unwrap_or_default().into_keys();
    let of_events = event_names.map(|name| event_table_name(&name));
    let known = Table::ALL.map(|table| table.name().to_owned()).into_iter().chain(of_events);
    let first_word = reference.catalog().or(reference.schema()).unwrap_or(reference.table());
    let place = tokens.place_of_word(reference.table()).or_else(|| tokens.place_of_word(first_word));
    refusal(no_such("table", &reference.to_quoted_string(), known), place)
}
