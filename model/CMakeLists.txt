sectional_library(model)
find_library(MURMURHASH murmurhash REQUIRED)
target_link_libraries(sectional_model PUBLIC sectional_base PRIVATE ICU::uc ICU::i18n ${MURMURHASH})
