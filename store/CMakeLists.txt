add_subdirectory(sql)

weir_layer(store STATIC appender.c arrival.c arrival_order.c backup.c batch_table.c budget.c capture.c capture_rows.c catalog.c
           census.c checked_writes.c coerce.c conform.c db.c db_error.c describe.c evaluator.c execution.c file.c
           flow_commit.c flow_file.c flow_reading.c flow_session.c gate.c marks.c
           functions.c growth.c guard.c heap_file.c heap_vfs.c ingest.c ingest_memory.c ingest_write.c
           ledger.c mirror.c once.c order.c readers.c reads.c request.c result.c retention.c row_writer.c
           sample_functions.c scope.c script_write.c segments.c session.c snapshot.c spool.c store.c stream_check.c stream_copy.c
           stream_ddl.c stream_options.c stream_state.c stream_syntax.c system_tables.c table.c
           table_copy.c table_load.c time_literals.c transient.c watermark.c write.c writer.c)
target_link_libraries(store PUBLIC sql formats runtime PRIVATE PkgConfig::SQLITE)
target_compile_definitions(store PRIVATE SQLITE_ENABLE_PREUPDATE_HOOK)
