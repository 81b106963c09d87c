set(delivery channel.c encodings.c linger.c notify.c progress.c push.c push_log.c subscriber.c subscription.c)
set(evaluation agenda.c answer.c chore.c collection.c collections.c diff.c filter_snapshot.c follow.c holdings.c
               inspect.c lane.c passthrough.c query_key.c refresh.c row.c warm.c)
set(routing interval_tree.c rank_cover.c route_index.c route_send.c router.c)
set(operators aggregate.c circuit.c clock.c group.c held.c intake.c join.c ranking.c top.c)
set(plan bind.c explain.c filter.c formula.c from.c functions.c grouping.c indexing.c lookup.c membership.c naming.c
         ordering.c plan.c planner.c relation.c rerun.c select.c source.c steps.c term.c union.c)
list(TRANSFORM operators PREPEND operators/)
list(TRANSFORM plan PREPEND plan/)

weir_layer(notify STATIC ${delivery} ${evaluation} ${routing} ${operators} ${plan})
target_link_libraries(notify PUBLIC store)
