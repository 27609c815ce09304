// Each measures what a plugin's calls take, and adds that to the report.
#pragma once

#include <keel/conformance/allocator_driver.hpp>
#include <keel/conformance/archive.hpp>
#include <keel/conformance/authenticator.hpp>
#include <keel/conformance/filter.hpp>
#include <keel/conformance/interceptor.hpp>
#include <keel/conformance/storage.hpp>

namespace keel::check {

void print_costs(const conformance::FilterSubject& filter);
void print_costs(const conformance::AllocatorDriver& allocator);
void print_costs(const conformance::InterceptorDriver& interceptor);
void print_costs(const conformance::AuthenticatorSubject& authenticator);
void print_costs(conformance::StorageRig& rig);
void print_costs(const conformance::CreateArchive& create);

}  // namespace keel::check
