<abi-corpus version='2.1' soname='libkerna.so.0'>
  <elf-function-symbols>
    <elf-symbol name='kerna_array_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_bind' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_buffer_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_buffer_new' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_bool' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_call' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_dtype' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_ellipsis' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_float' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_index' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_input' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_int' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_list' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_none' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_output' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_return_tuple' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_slice' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_string' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_tuple' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_build_uint' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_builder_finish' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_builder_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_builder_new' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_bundle_list' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_bundle_manifest' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_bundler_add' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_bundler_finish' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_bundler_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_bundler_from_manifests' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_bundler_from_manifests_with_progress' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_bundler_new' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_cache_clear' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_cache_dir' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_cache_list' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_call_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_call_is_brief' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_call_output' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_call_profile' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_call_run' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_call_scratch_bytes' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_context_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_context_new' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_context_set_threads' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_context_stats' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_context_target' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_context_threads' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_dtype_from_name' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_dtype_name' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_dtype_size' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_dump' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_last_error' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_line_choose' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_line_describe' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_line_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_line_prepare' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_line_program' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_line_range' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_line_read' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_load_bundle' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_load_bundle_bytes' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_parse' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_parse_bytes' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_parse_with_names' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_pool_set_limit' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_pool_trim' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_prepare' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_program_constant_name' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_program_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_program_input_count' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_program_input_index' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_program_input_name' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_program_output_count' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_program_output_index' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_program_output_name' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_program_returns_tuple' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_run' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_set_interrupt' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_spec_array' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_spec_format' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_spec_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_spec_parse' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_text_free' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_version' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='kerna_wait_for_compiles' version='KERNA_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='../runtime/interrupt.c' language='LANG_C11'>
    <class-decl name='kerna_interrupt' size-in-bits='128' is-struct='yes' visibility='default' id='8611bff8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='is_requested' type-id='0bec2760' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='kerna_interrupt' type-id='8611bff8' id='b0b73f1f'/>
    <pointer-type-def type-id='9b3b543e' size-in-bits='64' id='0bec2760'/>
    <function-decl name='kerna_set_interrupt' mangled-name='kerna_set_interrupt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_set_interrupt@@KERNA_0.1'>
      <parameter type-id='b0b73f1f' name='interrupt'/>
      <return type-id='b0b73f1f'/>
    </function-decl>
    <function-type size-in-bits='64' id='9b3b543e'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='../src/api/builder.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='kerna_dtype' id='65c2e01c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='KERNA_DTYPE_NONE' value='0'/>
      <enumerator name='KERNA_BOOL' value='1'/>
      <enumerator name='KERNA_INT8' value='2'/>
      <enumerator name='KERNA_INT16' value='3'/>
      <enumerator name='KERNA_INT32' value='4'/>
      <enumerator name='KERNA_INT64' value='5'/>
      <enumerator name='KERNA_UINT8' value='6'/>
      <enumerator name='KERNA_UINT16' value='7'/>
      <enumerator name='KERNA_UINT32' value='8'/>
      <enumerator name='KERNA_UINT64' value='9'/>
      <enumerator name='KERNA_FLOAT16' value='10'/>
      <enumerator name='KERNA_BFLOAT16' value='11'/>
      <enumerator name='KERNA_FLOAT32' value='12'/>
      <enumerator name='KERNA_FLOAT64' value='13'/>
    </enum-decl>
    <enum-decl name='kerna_status' id='9aff9c5a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='KERNA_OK' value='0'/>
      <enumerator name='KERNA_ERROR_SYNTAX' value='1'/>
      <enumerator name='KERNA_ERROR_TYPE' value='2'/>
      <enumerator name='KERNA_ERROR_VALUE' value='3'/>
      <enumerator name='KERNA_ERROR_AXIS' value='4'/>
      <enumerator name='KERNA_ERROR_INDEX' value='5'/>
      <enumerator name='KERNA_ERROR_OVERFLOW' value='6'/>
      <enumerator name='KERNA_ERROR_MEMORY' value='7'/>
      <enumerator name='KERNA_ERROR_LIMIT' value='8'/>
      <enumerator name='KERNA_ERROR_UNSUPPORTED' value='9'/>
      <enumerator name='KERNA_ERROR_COMPILE' value='10'/>
      <enumerator name='KERNA_ERROR_FILE' value='11'/>
      <enumerator name='KERNA_ERROR_INTERRUPTED' value='12'/>
    </enum-decl>
    <type-decl name='long int' size-in-bits='64' id='95e97e5e'/>
    <class-decl name='kerna_value' size-in-bits='32' is-struct='yes' visibility='default' id='b9acc5e2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5e' id='0c9942d2'/>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='kerna_builder' type-id='4b0eab48' id='f30e1e6b'/>
    <typedef-decl name='kerna_context' type-id='f8c15514' id='536eb3df'/>
    <typedef-decl name='kerna_dtype' type-id='65c2e01c' id='0ef2f260'/>
    <typedef-decl name='kerna_program' type-id='0c10fe53' id='b6f06cb8'/>
    <typedef-decl name='kerna_status' type-id='9aff9c5a' id='60923026'/>
    <typedef-decl name='kerna_value' type-id='b9acc5e2' id='63f09d35'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='63f09d35' const='yes' id='6f474425'/>
    <pointer-type-def type-id='6f474425' size-in-bits='64' id='3c30239d'/>
    <pointer-type-def type-id='f30e1e6b' size-in-bits='64' id='01001b9e'/>
    <pointer-type-def type-id='01001b9e' size-in-bits='64' id='472b9c5c'/>
    <pointer-type-def type-id='536eb3df' size-in-bits='64' id='4a5db322'/>
    <pointer-type-def type-id='b6f06cb8' size-in-bits='64' id='8aff3bf3'/>
    <pointer-type-def type-id='8aff3bf3' size-in-bits='64' id='a8cb369b'/>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='kerna_builder' is-struct='yes' visibility='default' is-declaration-only='yes' id='4b0eab48'/>
    <function-decl name='kerna_builder_new' mangled-name='kerna_builder_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_builder_new@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='472b9c5c' name='builder'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_builder_free' mangled-name='kerna_builder_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_builder_free@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_build_input' mangled-name='kerna_build_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_input@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_bool' mangled-name='kerna_build_bool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_bool@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='c894953d' name='value'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_int' mangled-name='kerna_build_int' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_int@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='9da381c4' name='value'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_uint' mangled-name='kerna_build_uint' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_uint@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='9c313c2d' name='value'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_float' mangled-name='kerna_build_float' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_float@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='a0eb0f08' name='value'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_dtype' mangled-name='kerna_build_dtype' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_dtype@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='0ef2f260' name='dtype'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_string' mangled-name='kerna_build_string' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_string@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='80f4b756' name='text'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_none' mangled-name='kerna_build_none' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_none@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_ellipsis' mangled-name='kerna_build_ellipsis' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_ellipsis@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_tuple' mangled-name='kerna_build_tuple' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_tuple@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='3c30239d' name='items'/>
      <parameter type-id='b59d7dce' name='count'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_list' mangled-name='kerna_build_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_list@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='3c30239d' name='items'/>
      <parameter type-id='b59d7dce' name='count'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_slice' mangled-name='kerna_build_slice' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_slice@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='63f09d35' name='start'/>
      <parameter type-id='63f09d35' name='stop'/>
      <parameter type-id='63f09d35' name='step'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_index' mangled-name='kerna_build_index' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_index@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='63f09d35' name='array'/>
      <parameter type-id='63f09d35' name='index'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_call' mangled-name='kerna_build_call' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_call@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='80f4b756' name='function'/>
      <parameter type-id='3c30239d' name='arguments'/>
      <parameter type-id='13956559' name='keywords'/>
      <parameter type-id='b59d7dce' name='count'/>
      <return type-id='63f09d35'/>
    </function-decl>
    <function-decl name='kerna_build_output' mangled-name='kerna_build_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_output@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='63f09d35' name='value'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_build_return_tuple' mangled-name='kerna_build_return_tuple' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_build_return_tuple@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_builder_finish' mangled-name='kerna_builder_finish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_builder_finish@@KERNA_0.1'>
      <parameter type-id='01001b9e' name='builder'/>
      <parameter type-id='a8cb369b' name='program'/>
      <return type-id='60923026'/>
    </function-decl>
    <class-decl name='kerna_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='f8c15514'/>
    <class-decl name='kerna_program' is-struct='yes' visibility='default' is-declaration-only='yes' id='0c10fe53'/>
  </abi-instr>
  <abi-instr address-size='64' path='../src/api/call.c' language='LANG_C11'>
    <function-decl name='kerna_prepare' mangled-name='kerna_prepare' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_prepare@@KERNA_0.1'>
      <parameter type-id='8aff3bf3' name='program'/>
      <parameter type-id='e87b3db1' name='inputs'/>
      <parameter type-id='b59d7dce' name='input_count'/>
      <parameter type-id='e87b3db1' name='outputs'/>
      <parameter type-id='b59d7dce' name='output_count'/>
      <parameter type-id='b565e229' name='call'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_bind' mangled-name='kerna_bind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_bind@@KERNA_0.1'>
      <parameter type-id='8aff3bf3' name='program'/>
      <parameter type-id='e87b3db1' name='inputs'/>
      <parameter type-id='b59d7dce' name='input_count'/>
      <parameter type-id='e87b3db1' name='outputs'/>
      <parameter type-id='b59d7dce' name='output_count'/>
      <parameter type-id='b565e229' name='call'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_call_free' mangled-name='kerna_call_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_call_free@@KERNA_0.1'>
      <parameter type-id='32bed2f9' name='call'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_call_output' mangled-name='kerna_call_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_call_output@@KERNA_0.1'>
      <parameter type-id='a0488992' name='call'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='e87b3db1'/>
    </function-decl>
    <function-decl name='kerna_call_is_brief' mangled-name='kerna_call_is_brief' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_call_is_brief@@KERNA_0.1'>
      <parameter type-id='a0488992' name='call'/>
      <return type-id='c894953d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/api/context.c' language='LANG_C11'>
    <enum-decl name='kerna_log_level' id='ef3e642f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='KERNA_LOG_DEBUG' value='1'/>
      <enumerator name='KERNA_LOG_INFO' value='2'/>
      <enumerator name='KERNA_LOG_WARNING' value='3'/>
    </enum-decl>
    <class-decl name='kerna_allocator' size-in-bits='192' is-struct='yes' visibility='default' id='dcae087a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='allocate' type-id='71b26e6e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='free' type-id='1f6ac5aa' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='kerna_executor' size-in-bits='128' is-struct='yes' visibility='default' id='febcc754'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='run' type-id='21094ba1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='kerna_logger' size-in-bits='192' is-struct='yes' visibility='default' id='540873ed'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='write' type-id='d8877e17' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='wants' type-id='8de957f6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='kerna_options' size-in-bits='1344' is-struct='yes' visibility='default' id='32507dad'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='threads' type-id='95e97e5f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='target' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='plan' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='log' type-id='95e97e5f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='pool_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cache_dir' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='cache_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='code_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='bundles' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='record' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='jit' type-id='95e97e5f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='perf' type-id='95e97e5f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='executor' type-id='43556461' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='allocator' type-id='d39e7381' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='background' type-id='95e97e5f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='logger' type-id='07b6a258' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='kerna_stats' size-in-bits='768' is-struct='yes' visibility='default' id='1db6ea14'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='compiles' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='disk_hits' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bundle_hits' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='plans' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='compile_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='pool_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='code_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='unproved' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='fallbacks' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='pending_compiles' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='failed_compiles' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='kerna_allocator' type-id='dcae087a' id='d39e7381'/>
    <typedef-decl name='kerna_executor' type-id='febcc754' id='43556461'/>
    <typedef-decl name='kerna_log_level' type-id='ef3e642f' id='a57f1a63'/>
    <typedef-decl name='kerna_logger' type-id='540873ed' id='07b6a258'/>
    <typedef-decl name='kerna_options' type-id='32507dad' id='9e860402'/>
    <typedef-decl name='kerna_stats' type-id='1db6ea14' id='84754297'/>
    <pointer-type-def type-id='fe492104' size-in-bits='64' id='8de957f6'/>
    <qualified-type-def type-id='9e860402' const='yes' id='ef9bf692'/>
    <pointer-type-def type-id='ef9bf692' size-in-bits='64' id='ea8563a8'/>
    <pointer-type-def type-id='4a5db322' size-in-bits='64' id='1980d598'/>
    <pointer-type-def type-id='84754297' size-in-bits='64' id='c1f5aa72'/>
    <pointer-type-def type-id='2922fb19' size-in-bits='64' id='1ed1e4cd'/>
    <pointer-type-def type-id='2cbe96ed' size-in-bits='64' id='21094ba1'/>
    <pointer-type-def type-id='4a1922db' size-in-bits='64' id='d8877e17'/>
    <pointer-type-def type-id='65c9a2a8' size-in-bits='64' id='1f6ac5aa'/>
    <pointer-type-def type-id='372c10fc' size-in-bits='64' id='71b26e6e'/>
    <function-decl name='kerna_version' mangled-name='kerna_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_version@@KERNA_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='kerna_context_new' mangled-name='kerna_context_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_context_new@@KERNA_0.1'>
      <parameter type-id='ea8563a8' name='options'/>
      <parameter type-id='1980d598' name='context'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_context_free' mangled-name='kerna_context_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_context_free@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_context_target' mangled-name='kerna_context_target' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_context_target@@KERNA_0.1'>
      <parameter type-id='1cc0a39f' name='context'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='kerna_context_threads' mangled-name='kerna_context_threads' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_context_threads@@KERNA_0.1'>
      <parameter type-id='1cc0a39f' name='context'/>
      <return type-id='95e97e5f'/>
    </function-decl>
    <function-decl name='kerna_context_set_threads' mangled-name='kerna_context_set_threads' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_context_set_threads@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='95e97e5f' name='threads'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_context_stats' mangled-name='kerna_context_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_context_stats@@KERNA_0.1'>
      <parameter type-id='1cc0a39f' name='context'/>
      <parameter type-id='c1f5aa72' name='stats'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_wait_for_compiles' mangled-name='kerna_wait_for_compiles' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_wait_for_compiles@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_load_bundle' mangled-name='kerna_load_bundle' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_load_bundle@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='80f4b756' name='path'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_load_bundle_bytes' mangled-name='kerna_load_bundle_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_load_bundle_bytes@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='eaa32e2f' name='bytes'/>
      <parameter type-id='b59d7dce' name='length'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_buffer_new' mangled-name='kerna_buffer_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_buffer_new@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='kerna_buffer_free' mangled-name='kerna_buffer_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_buffer_free@@KERNA_0.1'>
      <parameter type-id='eaa32e2f' name='buffer'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_pool_set_limit' mangled-name='kerna_pool_set_limit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_pool_set_limit@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_pool_trim' mangled-name='kerna_pool_trim' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_pool_trim@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='fe492104'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='a57f1a63'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='4a1922db'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='a57f1a63'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2922fb19'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='95e97e5f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2cbe96ed'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='95e97e5f'/>
      <parameter type-id='1ed1e4cd'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='65c9a2a8'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='372c10fc'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='../src/api/dump.c' language='LANG_C11'>
    <enum-decl name='kerna_stage' id='87483086'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='KERNA_STAGE_PLAN' value='0'/>
      <enumerator name='KERNA_STAGE_IR' value='1'/>
      <enumerator name='KERNA_STAGE_OPT' value='2'/>
      <enumerator name='KERNA_STAGE_ASM' value='3'/>
      <enumerator name='KERNA_STAGE_TENSORS' value='4'/>
    </enum-decl>
    <typedef-decl name='kerna_call' type-id='b2e3b341' id='5efd343c'/>
    <typedef-decl name='kerna_stage' type-id='87483086' id='929a297a'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <pointer-type-def type-id='26a90f95' size-in-bits='64' id='9b23c9ad'/>
    <qualified-type-def type-id='5efd343c' const='yes' id='5f6e134c'/>
    <pointer-type-def type-id='5f6e134c' size-in-bits='64' id='a0488992'/>
    <class-decl name='kerna_call' is-struct='yes' visibility='default' is-declaration-only='yes' id='b2e3b341'/>
    <function-decl name='kerna_dump' mangled-name='kerna_dump' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_dump@@KERNA_0.1'>
      <parameter type-id='a0488992' name='call'/>
      <parameter type-id='929a297a' name='stage'/>
      <parameter type-id='9b23c9ad' name='text'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_text_free' mangled-name='kerna_text_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_text_free@@KERNA_0.1'>
      <parameter type-id='26a90f95' name='text'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/api/profile.c' language='LANG_C11'>
    <class-decl name='kerna_step' size-in-bits='384' is-struct='yes' visibility='default' id='7027b747'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kernel' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='key' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='is_evaluated' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='nanoseconds' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='operations' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='kerna_step' type-id='7027b747' id='2bbdf42e'/>
    <typedef-decl name='kerna_step_visitor' type-id='f7581aff' id='106abb73'/>
    <qualified-type-def type-id='2bbdf42e' const='yes' id='15409c1e'/>
    <pointer-type-def type-id='15409c1e' size-in-bits='64' id='a8b5e5dc'/>
    <pointer-type-def type-id='10f7c4f3' size-in-bits='64' id='f7581aff'/>
    <qualified-type-def type-id='eaa32e2f' const='yes' id='83be723c'/>
    <pointer-type-def type-id='83be723c' size-in-bits='64' id='7acd98a2'/>
    <function-decl name='kerna_call_profile' mangled-name='kerna_call_profile' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_call_profile@@KERNA_0.1'>
      <parameter type-id='32bed2f9' name='call'/>
      <parameter type-id='7acd98a2' name='inputs'/>
      <parameter type-id='7acd98a2' name='outputs'/>
      <parameter type-id='106abb73' name='visit'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-type size-in-bits='64' id='10f7c4f3'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='a8b5e5dc'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='../src/api/program.c' language='LANG_C11'>
    <typedef-decl name='ptrdiff_t' type-id='95e97e5e' id='fc84bffe'/>
    <qualified-type-def type-id='b6f06cb8' const='yes' id='b26942c8'/>
    <pointer-type-def type-id='b26942c8' size-in-bits='64' id='bdb449c6'/>
    <function-decl name='kerna_parse_with_names' mangled-name='kerna_parse_with_names' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_parse_with_names@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='80f4b756' name='text'/>
      <parameter type-id='b59d7dce' name='length'/>
      <parameter type-id='13956559' name='names'/>
      <parameter type-id='b59d7dce' name='name_count'/>
      <parameter type-id='a8cb369b' name='program'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_parse_bytes' mangled-name='kerna_parse_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_parse_bytes@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='80f4b756' name='text'/>
      <parameter type-id='b59d7dce' name='length'/>
      <parameter type-id='a8cb369b' name='program'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_parse' mangled-name='kerna_parse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_parse@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='80f4b756' name='text'/>
      <parameter type-id='a8cb369b' name='program'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_program_free' mangled-name='kerna_program_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_program_free@@KERNA_0.1'>
      <parameter type-id='8aff3bf3' name='program'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_program_input_count' mangled-name='kerna_program_input_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_program_input_count@@KERNA_0.1'>
      <parameter type-id='bdb449c6' name='program'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='kerna_program_output_count' mangled-name='kerna_program_output_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_program_output_count@@KERNA_0.1'>
      <parameter type-id='bdb449c6' name='program'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='kerna_program_input_name' mangled-name='kerna_program_input_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_program_input_name@@KERNA_0.1'>
      <parameter type-id='bdb449c6' name='program'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='kerna_program_output_name' mangled-name='kerna_program_output_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_program_output_name@@KERNA_0.1'>
      <parameter type-id='bdb449c6' name='program'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='kerna_program_constant_name' mangled-name='kerna_program_constant_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_program_constant_name@@KERNA_0.1'>
      <parameter type-id='bdb449c6' name='program'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='kerna_program_input_index' mangled-name='kerna_program_input_index' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_program_input_index@@KERNA_0.1'>
      <parameter type-id='bdb449c6' name='program'/>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='fc84bffe'/>
    </function-decl>
    <function-decl name='kerna_program_output_index' mangled-name='kerna_program_output_index' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_program_output_index@@KERNA_0.1'>
      <parameter type-id='bdb449c6' name='program'/>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='fc84bffe'/>
    </function-decl>
    <function-decl name='kerna_program_returns_tuple' mangled-name='kerna_program_returns_tuple' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_program_returns_tuple@@KERNA_0.1'>
      <parameter type-id='bdb449c6' name='program'/>
      <return type-id='c894953d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/api/run.c' language='LANG_C11'>
    <pointer-type-def type-id='081ea8b1' size-in-bits='64' id='a8b831a4'/>
    <function-decl name='kerna_call_scratch_bytes' mangled-name='kerna_call_scratch_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_call_scratch_bytes@@KERNA_0.1'>
      <parameter type-id='a0488992' name='call'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='kerna_call_run' mangled-name='kerna_call_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_call_run@@KERNA_0.1'>
      <parameter type-id='32bed2f9' name='call'/>
      <parameter type-id='7acd98a2' name='inputs'/>
      <parameter type-id='7acd98a2' name='outputs'/>
      <parameter type-id='eaa32e2f' name='scratch'/>
      <parameter type-id='b59d7dce' name='scratch_bytes'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_array_free' mangled-name='kerna_array_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_array_free@@KERNA_0.1'>
      <parameter type-id='a8b831a4' name='array'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_run' mangled-name='kerna_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_run@@KERNA_0.1'>
      <parameter type-id='8aff3bf3' name='program'/>
      <parameter type-id='e87b3db1' name='inputs'/>
      <parameter type-id='b59d7dce' name='input_count'/>
      <parameter type-id='a8b831a4' name='outputs'/>
      <parameter type-id='b59d7dce' name='output_count'/>
      <return type-id='60923026'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/deploy/bundler.c' language='LANG_C11'>
    <enum-decl name='kerna_format' id='0cb5f13b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='KERNA_CSR' value='1'/>
      <enumerator name='KERNA_CSC' value='2'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5f'/>
    <class-decl name='kerna_array' size-in-bits='512' is-struct='yes' visibility='default' id='cf9247fe'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dtype' type-id='0ef2f260' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='rank' type-id='95e97e5f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='strides' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='owner' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='pattern' type-id='49a0521c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='kerna_pattern' size-in-bits='320' is-struct='yes' visibility='default' id='865f5101'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='format' type-id='266f7b6f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='index_dtype' type-id='0ef2f260' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pointers' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='indices' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='source' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='kerna_array' type-id='cf9247fe' id='081ea8b1'/>
    <typedef-decl name='kerna_bundler' type-id='2079c9bd' id='eb32835a'/>
    <typedef-decl name='kerna_format' type-id='0cb5f13b' id='266f7b6f'/>
    <typedef-decl name='kerna_pattern' type-id='865f5101' id='01befe6e'/>
    <typedef-decl name='kerna_progress' type-id='8052541e' id='1b1470f7'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <qualified-type-def type-id='081ea8b1' const='yes' id='bbdd5e01'/>
    <pointer-type-def type-id='bbdd5e01' size-in-bits='64' id='e87b3db1'/>
    <qualified-type-def type-id='01befe6e' const='yes' id='fef126de'/>
    <pointer-type-def type-id='fef126de' size-in-bits='64' id='49a0521c'/>
    <pointer-type-def type-id='eb32835a' size-in-bits='64' id='76a9b2ad'/>
    <pointer-type-def type-id='76a9b2ad' size-in-bits='64' id='54240a85'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='7c5064e4' size-in-bits='64' id='8052541e'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='kerna_bundler' is-struct='yes' visibility='default' is-declaration-only='yes' id='2079c9bd'/>
    <function-decl name='kerna_bundler_new' mangled-name='kerna_bundler_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_bundler_new@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='80f4b756' name='targets'/>
      <parameter type-id='54240a85' name='bundler'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_bundler_free' mangled-name='kerna_bundler_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_bundler_free@@KERNA_0.1'>
      <parameter type-id='76a9b2ad' name='bundler'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_bundler_add' mangled-name='kerna_bundler_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_bundler_add@@KERNA_0.1'>
      <parameter type-id='76a9b2ad' name='bundler'/>
      <parameter type-id='8aff3bf3' name='program'/>
      <parameter type-id='e87b3db1' name='inputs'/>
      <parameter type-id='b59d7dce' name='input_count'/>
      <parameter type-id='e87b3db1' name='outputs'/>
      <parameter type-id='b59d7dce' name='output_count'/>
      <parameter type-id='80f4b756' name='hints'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_bundler_finish' mangled-name='kerna_bundler_finish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_bundler_finish@@KERNA_0.1'>
      <parameter type-id='76a9b2ad' name='bundler'/>
      <parameter type-id='1b1470f7' name='progress'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <parameter type-id='63e171df' name='bytes'/>
      <parameter type-id='78c01427' name='length'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-type size-in-bits='64' id='7c5064e4'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='../src/deploy/listing.c' language='LANG_C11'>
    <class-decl name='kerna_stored_kernel' size-in-bits='448' is-struct='yes' visibility='default' id='3398da92'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='file' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='fault' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='program' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='target' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='release' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='is_current' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='328'>
        <var-decl name='is_repeat' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='kerna_stored_kernel' type-id='3398da92' id='50eb4ff1'/>
    <typedef-decl name='kerna_visitor' type-id='96695526' id='0e3dfe76'/>
    <qualified-type-def type-id='536eb3df' const='yes' id='33fd4d6f'/>
    <pointer-type-def type-id='33fd4d6f' size-in-bits='64' id='1cc0a39f'/>
    <qualified-type-def type-id='50eb4ff1' const='yes' id='d6fcf501'/>
    <pointer-type-def type-id='d6fcf501' size-in-bits='64' id='9b35f2b1'/>
    <pointer-type-def type-id='8ab4cb2c' size-in-bits='64' id='96695526'/>
    <function-decl name='kerna_bundle_list' mangled-name='kerna_bundle_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_bundle_list@@KERNA_0.1'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='0e3dfe76' name='visit'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_bundle_manifest' mangled-name='kerna_bundle_manifest' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_bundle_manifest@@KERNA_0.1'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='9b23c9ad' name='text'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_cache_list' mangled-name='kerna_cache_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_cache_list@@KERNA_0.1'>
      <parameter type-id='1cc0a39f' name='context'/>
      <parameter type-id='0e3dfe76' name='visit'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_cache_clear' mangled-name='kerna_cache_clear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_cache_clear@@KERNA_0.1'>
      <parameter type-id='1cc0a39f' name='context'/>
      <parameter type-id='78c01427' name='kernels'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_cache_dir' mangled-name='kerna_cache_dir' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_cache_dir@@KERNA_0.1'>
      <parameter type-id='1cc0a39f' name='context'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-type size-in-bits='64' id='8ab4cb2c'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9b35f2b1'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='../src/deploy/manifest.c' language='LANG_C11'>
    <enum-decl name='kerna_manifest_kind' id='5ed9abb8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='KERNA_MANIFEST_PATH' value='1'/>
      <enumerator name='KERNA_MANIFEST_BYTES' value='2'/>
      <enumerator name='KERNA_MANIFEST_DESCRIPTOR' value='3'/>
    </enum-decl>
    <class-decl name='kerna_manifest' size-in-bits='320' is-struct='yes' visibility='default' id='9983734c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='96a35654' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='descriptor' type-id='95e97e5f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='kerna_manifest' type-id='9983734c' id='d5ffdce9'/>
    <typedef-decl name='kerna_manifest_kind' type-id='5ed9abb8' id='96a35654'/>
    <qualified-type-def type-id='d5ffdce9' const='yes' id='cec30479'/>
    <pointer-type-def type-id='cec30479' size-in-bits='64' id='cfffcea9'/>
    <class-decl name='kerna_bundler' is-struct='yes' visibility='default' is-declaration-only='yes' id='2079c9be'/>
    <class-decl name='kerna_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='f8c15515'/>
    <function-decl name='kerna_bundler_from_manifests_with_progress' mangled-name='kerna_bundler_from_manifests_with_progress' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_bundler_from_manifests_with_progress@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='80f4b756' name='targets'/>
      <parameter type-id='cfffcea9' name='manifests'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='80f4b756' name='destination'/>
      <parameter type-id='1b1470f7' name='progress'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <parameter type-id='54240a85' name='bundler'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_bundler_from_manifests' mangled-name='kerna_bundler_from_manifests' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_bundler_from_manifests@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='80f4b756' name='targets'/>
      <parameter type-id='cfffcea9' name='manifests'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='80f4b756' name='destination'/>
      <parameter type-id='54240a85' name='bundler'/>
      <return type-id='60923026'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/deploy/replay.c' language='LANG_C11'>
    <class-decl name='kerna_line_operand' size-in-bits='832' is-struct='yes' visibility='default' id='fd2ffe3d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='array' type-id='081ea8b1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='overlaps' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='starts_at' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='shares_pattern' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='longest_row' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='index_bound' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='kerna_range' size-in-bits='256' is-struct='yes' visibility='default' id='45eaedea'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='low' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='high' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='value' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='kerna_line' type-id='83e23ecf' id='f60b433e'/>
    <typedef-decl name='kerna_line_operand' type-id='fd2ffe3d' id='c25a554c'/>
    <typedef-decl name='kerna_range' type-id='45eaedea' id='dcad77e1'/>
    <qualified-type-def type-id='f60b433e' const='yes' id='e4232c8e'/>
    <pointer-type-def type-id='e4232c8e' size-in-bits='64' id='c75f462c'/>
    <qualified-type-def type-id='c25a554c' const='yes' id='9eeb47bc'/>
    <pointer-type-def type-id='9eeb47bc' size-in-bits='64' id='c261b122'/>
    <pointer-type-def type-id='c261b122' size-in-bits='64' id='07c9af98'/>
    <qualified-type-def type-id='dcad77e1' const='yes' id='aa946bb1'/>
    <pointer-type-def type-id='aa946bb1' size-in-bits='64' id='22a56501'/>
    <pointer-type-def type-id='5efd343c' size-in-bits='64' id='32bed2f9'/>
    <pointer-type-def type-id='32bed2f9' size-in-bits='64' id='b565e229'/>
    <pointer-type-def type-id='f60b433e' size-in-bits='64' id='dbaa4737'/>
    <pointer-type-def type-id='dbaa4737' size-in-bits='64' id='ea0df2a7'/>
    <class-decl name='kerna_line' is-struct='yes' visibility='default' is-declaration-only='yes' id='83e23ecf'/>
    <function-decl name='kerna_line_read' mangled-name='kerna_line_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_line_read@@KERNA_0.1'>
      <parameter type-id='4a5db322' name='context'/>
      <parameter type-id='cfffcea9' name='manifest'/>
      <parameter type-id='b59d7dce' name='number'/>
      <parameter type-id='ea0df2a7' name='line'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_line_free' mangled-name='kerna_line_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_line_free@@KERNA_0.1'>
      <parameter type-id='dbaa4737' name='line'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_line_program' mangled-name='kerna_line_program' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_line_program@@KERNA_0.1'>
      <parameter type-id='c75f462c' name='line'/>
      <return type-id='8aff3bf3'/>
    </function-decl>
    <function-decl name='kerna_line_range' mangled-name='kerna_line_range' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_line_range@@KERNA_0.1'>
      <parameter type-id='c75f462c' name='line'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='22a56501'/>
    </function-decl>
    <function-decl name='kerna_line_choose' mangled-name='kerna_line_choose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_line_choose@@KERNA_0.1'>
      <parameter type-id='dbaa4737' name='line'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='9da381c4' name='value'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_line_prepare' mangled-name='kerna_line_prepare' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_line_prepare@@KERNA_0.1'>
      <parameter type-id='dbaa4737' name='line'/>
      <parameter type-id='e87b3db1' name='operands'/>
      <parameter type-id='b565e229' name='call'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_line_describe' mangled-name='kerna_line_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_line_describe@@KERNA_0.1'>
      <parameter type-id='dbaa4737' name='line'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='07c9af98' name='operand'/>
      <return type-id='60923026'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/deploy/specs.c' language='LANG_C11'>
    <typedef-decl name='kerna_spec' type-id='b43b0136' id='e5079ecf'/>
    <qualified-type-def type-id='e5079ecf' const='yes' id='adec439f'/>
    <pointer-type-def type-id='adec439f' size-in-bits='64' id='7fee95ef'/>
    <pointer-type-def type-id='e5079ecf' size-in-bits='64' id='aa42bebc'/>
    <pointer-type-def type-id='aa42bebc' size-in-bits='64' id='9d120622'/>
    <class-decl name='kerna_spec' is-struct='yes' visibility='default' is-declaration-only='yes' id='b43b0136'/>
    <function-decl name='kerna_spec_parse' mangled-name='kerna_spec_parse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_spec_parse@@KERNA_0.1'>
      <parameter type-id='80f4b756' name='text'/>
      <parameter type-id='9d120622' name='spec'/>
      <return type-id='60923026'/>
    </function-decl>
    <function-decl name='kerna_spec_array' mangled-name='kerna_spec_array' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_spec_array@@KERNA_0.1'>
      <parameter type-id='7fee95ef' name='spec'/>
      <return type-id='e87b3db1'/>
    </function-decl>
    <function-decl name='kerna_spec_free' mangled-name='kerna_spec_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_spec_free@@KERNA_0.1'>
      <parameter type-id='aa42bebc' name='spec'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='kerna_spec_format' mangled-name='kerna_spec_format' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_spec_format@@KERNA_0.1'>
      <parameter type-id='e87b3db1' name='operand'/>
      <parameter type-id='9b23c9ad' name='text'/>
      <return type-id='60923026'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/ir/dtype.c' language='LANG_C11'>
    <function-decl name='kerna_dtype_name' mangled-name='kerna_dtype_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_dtype_name@@KERNA_0.1'>
      <parameter type-id='0ef2f260' name='dtype'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='kerna_dtype_size' mangled-name='kerna_dtype_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_dtype_size@@KERNA_0.1'>
      <parameter type-id='0ef2f260' name='dtype'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='kerna_dtype_from_name' mangled-name='kerna_dtype_from_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_dtype_from_name@@KERNA_0.1'>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='0ef2f260'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/support/error.c' language='LANG_C11'>
    <function-decl name='kerna_last_error' mangled-name='kerna_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='kerna_last_error@@KERNA_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
