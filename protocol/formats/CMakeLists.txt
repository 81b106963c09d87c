weir_layer(formats STATIC cell.c convert.c csv.c csv_record.c date.c decoder.c format.c infer.c json.c json_check.c
           json_reader.c json_row.c lines.c numeral.c options.c plan.c sheet.c sql_json.c tally.c)
target_link_libraries(formats PUBLIC foundation PRIVATE PkgConfig::YAJL)
