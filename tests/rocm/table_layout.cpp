// Compiles only if collector/rocm/table.h agrees with the installed ROCm's own header.
#define AMD_INTERNAL_BUILD
#include <hsa/hsa_api_trace.h>

#include "collector/rocm/table.h"

#define SLOT(table, name) \
    ((offsetof(table, name##_fn) - sizeof(function_table)) / sizeof(any_function *))

constexpr size_t amd_slots = (sizeof(AmdExtTable) - sizeof(function_table)) / sizeof(void *);

constexpr size_t installed_slot(size_t slot)
{
    return amd_slots < AMD_SLOTS_5_6 && slot >= AMD_FIRST_INSERTED_SLOT ? slot - AMD_INSERTED_SLOTS
                                                                        : slot;
}

static_assert(sizeof(ApiTableVersion) == sizeof(table_version), "version");
static_assert(offsetof(ApiTableVersion, minor_id) == offsetof(table_version, bytes), "size");
static_assert(offsetof(HsaApiTable, core_) == offsetof(root_table, core), "core");
static_assert(offsetof(HsaApiTable, amd_ext_) == offsetof(root_table, amd), "amd");
static_assert(sizeof(CoreApiTable) >= sizeof(function_table) + CORE_SLOTS * sizeof(void *), "core");

#define CHECK_CORE(slot, name) static_assert(SLOT(CoreApiTable, name) == (slot), #name);
#define CHECK_AMD(slot, name) static_assert(SLOT(AmdExtTable, name) == installed_slot(slot), #name);
CORE_FUNCTIONS(CHECK_CORE)
AMD_FUNCTIONS(CHECK_AMD)

// A release that lacks one of these has no member to look at, and takes the second overload.
#define CHECK_UNDECLARED(slot, name, type)                                            \
    template <typename Table> constexpr bool fits_##name(decltype(&Table::name##_fn)) \
    {                                                                                 \
        return SLOT(Table, name) == installed_slot(slot) ||                           \
               ((slot) >= AMD_FIRST_UNSURE_SLOT && amd_slots == AMD_SLOTS_6_2);       \
    }                                                                                 \
    template <typename Table> constexpr bool fits_##name(...)                         \
    {                                                                                 \
        return (slot) >= amd_slots ||                                                 \
               ((slot) == AMD_FIRST_INSERTED_SLOT && amd_slots < AMD_SLOTS_5_6);      \
    }                                                                                 \
    static_assert(fits_##name<AmdExtTable>(nullptr), #name);
AMD_UNDECLARED_FUNCTIONS(CHECK_UNDECLARED)
