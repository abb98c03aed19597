// Matches the driver's cooperative matrices with plait's portable products.
#include "backends/vulkan/matrices.h"

#include "base/memory.h"
#include "compiler/ir/opaque_matrix.h"

static bool is_offered(const vulkan_adapter *adapter, const vk_CooperativeMatrixPropertiesKHR *offer,
                       const plait_matrix_product *product) {
    static const uint32_t types[IR_SCALAR_COUNT] = {
        [PLAIT_F16] = vk_COMPONENT_TYPE_FLOAT16_KHR, [PLAIT_BF16] = vk_COMPONENT_TYPE_BFLOAT16_KHR,
        [PLAIT_F32] = vk_COMPONENT_TYPE_FLOAT32_KHR, [PLAIT_I8] = vk_COMPONENT_TYPE_SINT8_KHR,
        [PLAIT_U8] = vk_COMPONENT_TYPE_UINT8_KHR,    [PLAIT_I32] = vk_COMPONENT_TYPE_SINT32_KHR,
        [PLAIT_U32] = vk_COMPONENT_TYPE_UINT32_KHR};
    static const uint32_t needs[IR_SCALAR_COUNT] = {[PLAIT_F16] = SPIRV_16_BIT | SPIRV_F16,
                                                    [PLAIT_BF16] = SPIRV_16_BIT,
                                                    [PLAIT_I8] = SPIRV_8_BIT,
                                                    [PLAIT_U8] = SPIRV_8_BIT};
    if (needs[product->component] & ~adapter->spirv.features) return false;
    if (product->component == PLAIT_BF16 && !adapter->enabled.bfloat16.shaderBFloat16CooperativeMatrix) return false;
    return offer->scope == vk_SCOPE_SUBGROUP_KHR && !offer->saturatingAccumulation && offer->MSize == product->m &&
           offer->NSize == product->n && offer->KSize == product->k && offer->AType == types[product->component] &&
           offer->BType == offer->AType && offer->CType == types[product->result] && offer->ResultType == offer->CType;
}

// The whole of a full subgroup must hold a matrix, and the IR has at most IR_SUBGROUP_LANES lanes hold one.
static bool may_use_any(const vulkan_adapter *adapter) {
    return adapter->enabled.cooperative.cooperativeMatrix && adapter->spirv.features & SPIRV_FULL_SUBGROUPS &&
           adapter->spirv.subgroup_size && adapter->spirv.subgroup_size <= IR_SUBGROUP_LANES;
}

plait_status vulkan_matrices_list(vulkan_adapter *adapter) {
    const vk_instance_calls *vk = &adapter->instance->vk;
    uint32_t offer_count = 0, listed = 0;
    if (may_use_any(adapter) &&
        vk->GetPhysicalDeviceCooperativeMatrixPropertiesKHR(adapter->handle, &offer_count, NULL))
        offer_count = 0;
    vk_CooperativeMatrixPropertiesKHR *offers = host_allocate((offer_count + 1) * sizeof *offers);
    if (!offers) return error_host_memory((offer_count + 1) * sizeof *offers);
    for (uint32_t i = 0; i < offer_count; i++) offers[i].sType = vk_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
    if (offer_count && vk->GetPhysicalDeviceCooperativeMatrixPropertiesKHR(adapter->handle, &offer_count, offers) < 0)
        offer_count = 0;
    const plait_matrix_product *portable = ir_portable_products(&adapter->info.subgroup_matrix_count);
    for (int wants_offered = 1; wants_offered >= 0; wants_offered--) {
        adapter->spirv.cooperative_matrix_count = listed;
        for (size_t i = 0; i < IR_PORTABLE_PRODUCT_COUNT; i++) {
            bool found = false;
            for (uint32_t j = 0; j < offer_count; j++) found |= is_offered(adapter, &offers[j], &portable[i]);
            if (found == wants_offered) adapter->products[listed++] = portable[i];
        }
    }
    host_free(offers);
    return PLAIT_OK;
}
