sectional_library(storage)
sectional_precompile(sectional_storage)

# RocksDB touches thread-local counters for every key, which costs a call each time in a shared library.
find_library(ROCKSDB librocksdb.a REQUIRED)
if(SECTIONAL_SANITIZERS STREQUAL "thread")
  # Only in a shared library can TSan pass over what RocksDB does: see tests/soak/tsan.supp.
  set(ROCKSDB rocksdb)
endif()
find_library(ISAL isal REQUIRED)
# See rocksdb/checksum.cpp.
target_link_options(sectional_storage INTERFACE LINKER:--wrap=_ZN7rocksdb6crc32c6ExtendEjPKcm)
target_link_libraries(sectional_storage PUBLIC sectional_model sectional_config
                      PRIVATE ${ROCKSDB} ${ISAL} bz2 lz4 snappy z zstd spdlog::spdlog)
