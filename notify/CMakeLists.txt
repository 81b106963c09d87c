weir_layer(notify STATIC answer.c collection.c diff.c notify.c passthrough.c plan.c plan_filter.c plan_rerun.c
           push.c refresh.c router.c row.c subscriber.c)
target_sources(notify PRIVATE explain.c inspect.c interval_tree.c route_index.c route_send.c)
target_sources(notify PRIVATE agenda.c channel.c collections.c encodings.c filter_snapshot.c lane.c linger.c progress.c
               push_log.c query_key.c subscription.c)
target_link_libraries(notify PUBLIC store)
