#include "http/routes.hpp"

#include <array>

#include "http/handlers/handlers.hpp"

namespace sectional {

std::span<const Route> routes() {
  using enum Access;
  using namespace handlers;
  // clang-format off
  static constexpr auto kRoutes = std::to_array<Route>({
      {"GET",      "/",                                           anyone,         welcome},
      {"GET",      "/_up",                                        anyone,         up},
      {"GET",      "/_uuids",                                     anyone,         uuids},
      {"GET",      "/_session",                                   anyone,         get_session},
      {"POST",     "/_session",                                   anyone,         post_session},
      {"DELETE",   "/_session",                                   anyone,         delete_session},
      {"POST",     "/_api/v2/api_keys",                           server_admin,   create_api_key},
      {"GET",      "/_api/v2/db/{db}/_security",                  security_view,  get_security},
      {"PUT",      "/_api/v2/db/{db}/_security",                  security_edit,  put_security},
      {"POST",     "/_search_analyze",                            logged_in,      search_analyze},
      {"GET",      "/_membership",                                server_admin,   membership},
      {"GET",      "/_db_updates",                                server_admin,   database_updates},
      {"GET",      "/_active_tasks",                              server_admin,   active_tasks},
      {"POST",     "/_replicate",                                 logged_in,      replicate},
      {"GET",      "/_scheduler/jobs",                            server_admin,   scheduler_jobs},
      {"GET",      "/_scheduler/jobs/{name}",                     server_admin,   scheduler_jobs},
      {"GET",      "/_scheduler/docs",                            server_admin,   scheduler_docs},
      {"GET",      "/_scheduler/docs/{...}",                      server_admin,   scheduler_docs},
      {"GET",      "/_reshard",                                   server_admin,   reshard_summary},
      {"GET",      "/_reshard/state",                             server_admin,   get_reshard_state},
      {"PUT",      "/_reshard/state",                             server_admin,   put_reshard_state},
      {"GET",      "/_reshard/jobs",                              server_admin,   reshard_jobs},
      {"POST",     "/_reshard/jobs",                              server_admin,   add_reshard_jobs},
      {"GET",      "/_reshard/jobs/{name}",                       server_admin,   reshard_jobs},
      {"DELETE",   "/_reshard/jobs/{name}",                       server_admin,   delete_reshard_job},
      {"GET",      "/_reshard/jobs/{name}/state",                 server_admin,   get_reshard_state},
      {"PUT",      "/_reshard/jobs/{name}/state",                 server_admin,   put_reshard_state},
      {"GET",      "/_all_dbs",                                   server_admin,   all_databases},
      {"GET",      "/_dbs_info",                                  server_admin,   all_databases_info},
      {"POST",     "/_dbs_info",                                  server_admin,   listed_databases_info},
      {"GET",      "/_node/{name}",                               server_admin,   node_name},
      {"GET",      "/_node/{name}/_config",                       server_admin,   get_config},
      {"GET",      "/_node/{name}/_config/{name}",                server_admin,   get_config},
      {"GET",      "/_node/{name}/_config/{name}/{name}",         server_admin,   get_config},
      {"PUT",      "/_node/{name}/_config/{name}/{name}",         server_admin,   put_config},
      {"DELETE",   "/_node/{name}/_config/{name}/{name}",         server_admin,   delete_config},

      {"GET",      "/{db}",                                       member,         database_info},
      {"PUT",      "/{db}",                                       server_admin,   create_database},
      {"DELETE",   "/{db}",                                       server_admin,   delete_database},
      {"POST",     "/{db}",                                       writer,         post_document},
      {"GET",      "/{partition}",                                reader,         partition_info},
      {"GET",      "/{db}/_shards",                               reader,         shards},
      {"POST",     "/{db}/_shards",                               reader,         group_by_shard},
      {"GET",      "/{db}/_shards/{...}",                         reader,         shard_of_document},
      {"GET",      "/{db}/_revs_limit",                           reader,         get_revs_limit},
      {"PUT",      "/{db}/_revs_limit",                           database_admin, put_revs_limit},
      {"GET",      "/{db}/_purged_infos_limit",                   reader,         get_purged_infos_limit},
      {"PUT",      "/{db}/_purged_infos_limit",                   database_admin, put_purged_infos_limit},
      {"GET",      "/{db}/_partitions",                           reader,         partitions},
      {"GET",      "/{db}/_partition_health",                     reader,         partition_health},
      {"GET",      "/{db}/_backup",                               server_admin,   backup},
      {"POST",     "/{db}/_restore",                              server_admin,   restore},
      {"GET",      "/{db}/_security",                             security_view,  get_security},
      {"PUT",      "/{db}/_security",                             security_edit,  put_security},
      {"POST",     "/{db}/_view_cleanup",                         database_admin, view_cleanup},
      {"POST",     "/{db}/_compact",                              database_admin, compact},
      {"POST",     "/{db}/_compact/{name}",                       database_admin, compact},
      {"POST",     "/{db}/_purge",                                database_admin, purge},

      {"POST",     "/{scope}/_bulk_docs",                         writer,         bulk_docs},
      {"POST",     "/{scope}/_bulk_get",                          reader,         bulk_get},
      {"GET POST", "/{scope}/_changes",                           reader,         changes},
      {"POST",     "/{scope}/_revs_diff",                         reader_or_writer,revs_diff},
      {"POST",     "/{scope}/_missing_revs",                      reader_or_writer,missing_revs},
      {"POST",     "/{scope}/_ensure_full_commit",                reader_or_writer,ensure_full_commit},

      {"GET POST", "/{scope}/_all_docs",                          reader,         all_docs},
      {"POST",     "/{scope}/_all_docs/queries",                  reader,         all_docs_queries},
      {"GET POST", "/{db}/_design_docs",                          reader,         design_docs},
      {"POST",     "/{db}/_design_docs/queries",                  reader,         design_docs_queries},
      {"GET POST", "/{scope}/_local_docs",                        reader,         local_docs},
      {"POST",     "/{scope}/_local_docs/queries",                reader,         local_docs_queries},
      {"GET POST", "/{scope}/{ddoc}/_view/{name}",                reader,         view},
      {"POST",     "/{scope}/{ddoc}/_view/{name}/queries",        reader,         view_queries},
      {"GET",      "/{db}/{ddoc}/_info",                          reader,         design_info},
      {"POST PUT", "/{db}/{ddoc}/_update/{name}",                 editor,         update_function},
      {"POST PUT", "/{db}/{ddoc}/_update/{name}/{...}",           editor,         update_function},
      {"GET POST", "/{db}/{ddoc}/_show/{...}",                    reader,         deprecated_function},
      {"GET POST", "/{db}/{ddoc}/_list/{...}",                    reader,         deprecated_function},
      {"GET POST PUT DELETE", "/{db}/{ddoc}/_rewrite",            reader,         deprecated_function},
      {"GET POST PUT DELETE", "/{db}/{ddoc}/_rewrite/{...}",      reader,         deprecated_function},
      {"GET POST", "/{scope}/{ddoc}/_search/{name}",              reader,         search_index},
      {"GET",      "/{db}/{ddoc}/_search_info/{name}",            reader,         search_info},

      {"POST",     "/{scope}/_find",                              reader,         find},
      {"POST",     "/{scope}/_explain",                           reader,         explain},
      {"GET",      "/{db}/_index",                                design_reader,  list_indexes},
      {"POST",     "/{db}/_index",                                designer,       create_index},
      {"POST",     "/{db}/_index/_bulk_delete",                   designer,       bulk_delete_indexes},
      {"DELETE",   "/{db}/_index/{name}/{name}/{name}",           designer,       delete_index},
      {"DELETE",   "/{db}/_index/_design/{name}/{name}/{name}",   designer,       delete_index},

      {"GET",      "/{scope}/{local}",                            reader,         get_local_document},
      {"PUT",      "/{scope}/{local}",                            writer,         put_document},
      {"DELETE",   "/{scope}/{local}",                            writer,         delete_local_document},
      {"COPY",     "/{scope}/{local}",                            editor,         copy_document},
      {"GET",      "/{scope}/{name}",                             reader,         get_document},
      {"PUT",      "/{scope}/{name}",                             writer,         put_document},
      {"DELETE",   "/{scope}/{name}",                             writer,         delete_document},
      {"COPY",     "/{scope}/{name}",                             editor,         copy_document},
      {"GET",      "/{scope}/{name}/{...}",                       reader,         get_attachment},
      {"PUT",      "/{scope}/{name}/{...}",                       writer,         put_attachment},
      {"DELETE",   "/{scope}/{name}/{...}",                       writer,         delete_attachment},
  });
  // clang-format on
  return kRoutes;
}

}  // namespace sectional
