sectional_library(storage)
find_library(ROCKSDB rocksdb REQUIRED)
target_link_libraries(sectional_storage PUBLIC sectional_model sectional_config PRIVATE ${ROCKSDB} spdlog::spdlog)
