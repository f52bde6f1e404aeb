/* Written by scripts/generate_schemas.py; do not edit. */

static const char names[] =
    "X\0Y\0\0consumed_inputs\0Abs\0input\0output\0Acos\0Acosh\0A\0B\0C\0axis\0000\0"
    "broadcast\0Add\0alpha\0beta\0Affine\0theta\0size\0grid\0align_corners\0AffineGrid\0"
    "And\0data\0reduced\0001\0keepdims\0ArgMax\0select_last_index\0ArgMin\0Asin\0Asinh\0"
    "Atan\0Atanh\0Q\0K\0V\0attn_mask\0past_key\0past_value\0present_key\0present_value\0"
    "qk_matmul_output\0is_causal\0kv_num_heads\0q_num_heads\0qk_matmul_output_mode\0scale\0"
    "softcap\0softmax_precision\0Attention\0nonpad_kv_seqlen\0-1\0left_window_size\0"
    "right_window_size\0NOTSET\0auto_pad\0kernel_shape\0pads\0strides\0AveragePool\0"
    "count_include_pad\0ceil_mode\0dilations\0mean\0var\0saved_mean\0saved_var\0epsilon\0"
    "is_test\0momentum\0spatial\0BatchNormalization\0input_mean\0input_var\0running_mean\0"
    "running_var\0training_mode\0dtype\0seed\0Bernoulli\0to\0BitCast\0Z\0direction\0"
    "BitShift\0BitwiseAnd\0BitwiseNot\0BitwiseOr\0BitwiseXor\0output_datatype\0periodic\0"
    "BlackmanWindow\0Cast\0saturate\0up\0round_mode\0target_type\0CastLike\0weight\0bias\0"
    "past_state\0present_state\0none\0activation\0CausalConvWithState\0dilation\0Ceil\0"
    "Celu\0input_data\0shape\0output_data\0axes\0CenterCropPad\0max\0min\0Clip\0"
    "image_shape\0block_shape\0Col2Im\0condition\0Compress\0inputs\0concat_result\0Concat\0"
    "input_sequence\0new_axis\0ConcatFromSequence\0value\0Constant\0sparse_value\0"
    "value_float\0value_floats\0value_int\0value_ints\0value_string\0value_strings\0"
    "ConstantOfShape\0W\0group\0Conv\0x\0w\0x_zero_point\0w_zero_point\0y\0ConvInteger\0"
    "output_padding\0output_shape\0ConvTranspose\0Cos\0Cosh\0border\0Crop\0exclusive\0"
    "reverse\0CumProd\0CumSum\0dft_length\0inverse\0onesided\0DFT\0offset\0mask\0"
    "offset_group\0DeformConv\0blocksize\0DepthToSpace\0DCR\0mode\0x_scale\0"
    "DequantizeLinear\0block_size\0output_dtype\0format\0DequantizePacked\0Det\0Div\0ratio\0"
    "Dropout\0y_scale\0y_zero_point\0DynamicQuantizeLinear\0starts\0ends\0DynamicSlice\0"
    "Inputs\0Output\0equation\0Einsum\0Elu\0Equal\0Erf\0Exp\0Expand\0Expm1\0k\0EyeLike\0"
    "Flatten\0Floor\0R\0sequence_lens\0initial_h\0Y_h\0activation_alpha\0activation_beta\0"
    "activations\0clip\0foward\0hidden_size\0output_sequence\0GRU\0forward\0"
    "linear_before_reset\0layout\0indices\0Gather\0GatherElements\0GatherND\0batch_dims\0"
    "approximate\0GeGLU\0Gelu\0transA\0transB\0Gemm\0GlobalAveragePool\0p\0GlobalLpPool\0"
    "2\0GlobalMaxPool\0Greater\0GreaterOrEqual\0bilinear\0zeros\0padding_mode\0GridSample\0"
    "linear\0num_groups\0GroupNormalization\0stash_type\0weights\0group_indices\0"
    "GroupedMatMul\0HammingWindow\0HannWindow\0HardSigmoid\0HardSwish\0Hardmax\0Identity\0"
    "cond\0outputs\0else_branch\0then_branch\0If\0encoded_stream\0image\0RGB\0"
    "pixel_format\0ImageDecoder\0ImageScaler\0InstanceNormalization\0detect_negative\0"
    "detect_positive\0IsInf\0IsNaN\0LRN\0initial_c\0P\0Y_c\0input_forget\0LSTM\0Scale\0"
    "Mean\0InvStdDev\0LayerNormalization\0LeakyRelu\0Less\0LessOrEqual\0query\0key\0decay\0"
    "64\0chunk_size\0gated_delta\0update_rule\0LinearAttention\0states\0v_num_heads\0Log\0"
    "Log1p\0LogCumSumExp\0LogSoftmax\0M\0v_initial\0v_final_and_scan_outputs\0body\0Loop\0"
    "LpNormalization\0LpPool\0MatMul\0a_zero_point\0b_zero_point\0MatMulInteger\0data_0\0"
    "Max\0MaxPool\0Indices\0storage_order\0rois\0pooled_shape\0spatial_scale\0MaxRoiPool\0"
    "I\0MaxUnpool\0across_channels\0normalize_variance\0MeanVarianceNormalization\0"
    "num_mel_bins\0sample_rate\0lower_edge_hertz\0upper_edge_hertz\0MelWeightMatrix\0Min\0"
    "Mish\0fmod\0Mod\0Mul\0006\0sample_size\0Multinomial\0Neg\0target\0loss\0ignore_index\0"
    "reduction\0NegativeLogLikelihoodLoss\0boxes\0scores\0max_output_boxes_per_class\0"
    "iou_threshold\0score_threshold\0selected_indices\0center_point_box\0NonMaxSuppression\0"
    "NonZero\0Not\0depth\0values\0OneHot\0type\0Optional\0OptionalGetElement\0"
    "OptionalHasElement\0Or\0slope\0PRelu\0bits\0group_size\0output_type\0radix\0Pack\0"
    "constant\0paddings\0Pad\0constant_value\0ParametricSoftplus\0Pow\0w_scale\0"
    "QLinearConv\0a\0a_scale\0b\0b_scale\0QLinearMatMul\0QuantizeLinear\0precision\0"
    "RMSNormalization\0RNN\0RandomNormal\0RandomNormalLike\0high\0low\0RandomUniform\0"
    "RandomUniformLike\0start\0limit\0delta\0Range\0Reciprocal\0ReduceL1\0"
    "noop_with_empty_axes\0ReduceL2\0ReduceLogSum\0ReduceLogSumExp\0ReduceMax\0ReduceMean\0"
    "ReduceMin\0ReduceProd\0ReduceSum\0ReduceSumSquare\0pattern\0RegexFullMatch\0Relu\0"
    "reshaped\0Reshape\0allowzero\0scales\0nearest\0Resize\0roi\0sizes\0half_pixel\0"
    "coordinate_transformation_mode\0cubic_coeff_a\0exclude_outside\0extrapolation_value\0"
    "round_prefer_floor\0nearest_mode\0antialias\0stretch\0keep_aspect_ratio_policy\0"
    "batch_axis\0time_axis\0ReverseSequence\0batch_indices\0avg\0output_height\0"
    "output_width\0sampling_ratio\0RoiAlign\0cos_cache\0sin_cache\0position_ids\0"
    "interleaved\0num_heads\0rotary_embedding_dim\0RotaryEmbedding\0Round\0signal\0"
    "frame_step\0window\0frame_length\0STFT\0ScaledTanh\0initial_state_and_scan_inputs\0"
    "final_state_and_scan_outputs\0directions\0num_scan_inputs\0Scan\0scan_input_axes\0"
    "scan_input_directions\0scan_output_axes\0scan_output_directions\0updates\0Scatter\0"
    "ScatterElements\0ScatterND\0gamma\0Selu\0position\0tensor\0SequenceAt\0"
    "SequenceConstruct\0SequenceEmpty\0SequenceErase\0SequenceInsert\0length\0SequenceLength\0"
    "additional_inputs\0out_sequence\0SequenceMap\0Shape\0end\0lambd\0Shrink\0Sigmoid\0"
    "Sign\0inv_std_var\0SimplifiedLayerNormalization\0Sin\0Sinh\0Size\0Slice\0steps\0"
    "Softmax\0labels\0log_prob\0SoftmaxCrossEntropyLoss\0Softplus\0Softsign\0SpaceToDepth\0"
    "split\0outputs...\0Split\0num_outputs\0SplitToSequence\0Sqrt\0squeezed\0Squeeze\0"
    "StringConcat\0NONE\0case_change_action\0is_case_sensitive\0locale\0stopwords\0"
    "StringNormalizer\0delimiter\0maxsplit\0StringSplit\0Sub\0sum\0Sum\0SwiGLU\0Swish\0"
    "Tan\0Tanh\0past_cache\0update\0write_indices\0present_cache\0-2\0TensorScatter\0"
    "max_gram_length\0max_skip_count\0min_gram_length\0ngram_counts\0ngram_indexes\0"
    "pool_int64s\0pool_strings\0TfIdfVectorizer\0ThresholdedRelu\0tiles\0Tile\0repeats\0"
    "Values\0TopK\0largest\0sorted\0transposed\0perm\0Transpose\0upper\0Trilu\0"
    "inverse_indices\0counts\0Unique\0count\0Unpack\0expanded\0Unsqueeze\0height_scale\0"
    "width_scale\0Upsample\0Where\0Xor\0ai.onnx.ml\0ArrayFeatureExtractor\0threshold\0"
    "Binarizer\0TO_FLOAT\0cast_to\0DENSE\0map_form\0max_map\0CastMap\0cats_int64s\0"
    "cats_strings\0default_int64\0_Unused\0default_string\0CategoryMapper\0int64_vocabulary\0"
    "string_vocabulary\0DictVectorizer\0inputdimensions\0FeatureVectorizer\0"
    "imputed_value_floats\0imputed_value_int64s\0replaced_value_float\0replaced_value_int64\0"
    "Imputer\0classes_strings\0LabelEncoder\0default_float\0keys_floats\0keys_int64s\0"
    "keys_strings\0values_floats\0values_int64s\0values_strings\0default_tensor\0keys_tensor\0"
    "values_tensor\0classlabels_ints\0classlabels_strings\0coefficients\0intercepts\0"
    "multi_class\0post_transform\0LinearClassifier\0targets\0LinearRegressor\0MAX\0norm\0"
    "Normalizer\0OneHotEncoder\0kernel_params\0LINEAR\0kernel_type\0prob_a\0prob_b\0rho\0"
    "support_vectors\0vectors_per_class\0SVMClassifier\0n_supports\0one_class\0SVMRegressor\0"
    "Scaler\0aggregate_function\0leaf_targetids\0leaf_weights\0membership_values\0n_targets\0"
    "nodes_falseleafs\0nodes_falsenodeids\0nodes_featureids\0nodes_hitrates\0"
    "nodes_missing_value_tracks_true\0nodes_modes\0nodes_splits\0nodes_trueleafs\0"
    "nodes_truenodeids\0tree_roots\0TreeEnsemble\0base_values\0class_ids\0class_nodeids\0"
    "class_treeids\0class_weights\0classlabels_int64s\0nodes_nodeids\0nodes_treeids\0"
    "nodes_values\0TreeEnsembleClassifier\0base_values_as_tensor\0class_weights_as_tensor\0"
    "nodes_hitrates_as_tensor\0nodes_values_as_tensor\0SUM\0target_ids\0target_nodeids\0"
    "target_treeids\0target_weights\0TreeEnsembleRegressor\0target_weights_as_tensor\0ZipMap\0"
    "prob_mod\0score_mod\0ai.onnx.preview\0FlexAttention\0T\0decay_factor\0norm_coefficient\0"
    "ai.onnx.preview.training\0Adagrad\0norm_coefficient_post\0Adam\0Outputs\0xs\0zs\0"
    "Gradient\0Momentum\0result\0ai.plait\0dialect\0mask_index\0past\0attention_bias\0"
    "past_sequence_length\0present\0do_rotary\0mask_filter_value\0past_present_share_buffer\0"
    "qkv_hidden_sizes\0unidirectional\0com.microsoft\0skip\0BiasAdd\0BiasGelu\0"
    "is_inner_broadcast\0BiasSoftmax\0BiasSplitGelu\0metric\0CDist\0state_update\0"
    "channels_last\0input_channel_offset\0input_channels\0ndim\0state_channels_last\0"
    "state_length\0state_update_capacity\0state_window\0beam_width\0cache_indirection\0qk\0"
    "output_qk\0DecoderMaskedMultiHeadAttention\0W_scale\0W_zero_point\0R_scale\0"
    "R_zero_point\0DynamicQuantizeLSTM\0DynamicQuantizeMatMul\0input_ids\0segment_ids\0"
    "word_embedding\0position_embedding\0segment_embedding\0embedding_sum\0mask_index_type\0"
    "EmbedLayerNormalization\0FastGelu\0activation_params\0FusedConv\0activation_gamma\0"
    "FusedGemm\0transBatchA\0transBatchB\0FusedMatMul\0gate\0gate_weight\0GatedAdd\0"
    "cu_seqlens\0initial_state\0a_log\0dt_bias\0capture_count\0state_update_active\0"
    "final_state\0beta_activation\0gate_activation\0gate_lower_bound\0qk_l2_norm\0"
    "GatedDeltaNet\0GatedRMSNorm\0zero_points\0gather_axis\0quantize_axis\0"
    "GatherBlockQuantized\0GemmFastGelu\0Grid\0groups\0GroupNorm\0seqlens_k\0"
    "total_sequence_length\0head_sink\0k_scale\0v_scale\0q_norm_weight\0k_norm_weight\0"
    "query_seqlens\0causal\0k_norm_epsilon\0k_quant_type\0kv_cache_bit_width\0"
    "local_window_size\0q_norm_epsilon\0qk_norm_epsilon\0qk_output\0rotary_interleaved\0"
    "sliding_window_cache\0smooth_softmax\0v_quant_type\0GroupQueryAttention\0decay_scale\0"
    "LinearAttentionGate\0is_packed_batching\0mrope_layout\0mrope_section\0MRotaryEmbedding\0"
    "absmax\0N\0quant_type\0MatMulBnb4\0MatMulIntegerToFloat\0g_idx\0accuracy_level\0"
    "weight_prepacked\0MatMulNBits\0router_probs\0fc1_experts_weights\0fc1_experts_bias\0"
    "fc2_experts_weights\0fc2_experts_bias\0fc3_experts_weights\0fc3_experts_bias\0"
    "activation_type\0normalize_routing_weights\0swiglu_fusion\0swiglu_limit\0"
    "swiglu_limit_after_activation\0use_sparse_mixer\0MoE\0key_padding_mask\0"
    "MultiHeadAttention\0positive\0MurmurHash3\0NhwcConv\0NhwcMaxPool\0input_scale\0"
    "weight_scale\0input_zero_point\0weight_zero_point\0QAttention\0word_embedding_quant\0"
    "position_embedding_quant\0gamma_quant\0beta_quant\0word_embedding_scale\0"
    "position_embedding_scale\0segment_embedding_scale\0gamma_scale\0beta_scale\0"
    "word_embedding_zero_point\0position_embedding_zero_point\0segment_embedding_zero_point\0"
    "gamma_zero_point\0beta_zero_point\0layernorm_out\0mask_index_out\0"
    "QEmbedLayerNormalization\0QGemm\0A_scale\0A_zero_point\0B_scale\0B_zero_point\0C_scale\0"
    "C_zero_point\0QLinearAdd\0QLinearAveragePool\0Y_scale\0Y_zero_point\0QLinearConcat\0"
    "QLinearGlobalAveragePool\0X_scale\0X_zero_point\0QLinearLeakyRelu\0QLinearMul\0"
    "QLinearSigmoid\0opset\0QLinearSoftmax\0z_scale\0z_zero_point\0QLinearWhere\0fc1_scales\0"
    "fc2_scales\0fc3_scales\0fc1_zero_points\0fc2_zero_points\0fc3_zero_points\0"
    "router_weights\0fc1_global_scale\0fc2_global_scale\0fc1_act_scale\0fc2_act_scale\0"
    "fc1_act_block_scale\0fc2_act_block_scale\0expert_weight_bits\0fc1_expert_weight_bits\0"
    "fc2_expert_weight_bits\0fc3_expert_weight_bits\0weights_prepacked\0QMoE\0QuickGelu\0S\0"
    "SkipGroupNorm\0input_skip_bias_sum\0SkipLayerNormalization\0"
    "SkipSimplifiedLayerNormalization\0block_row_indices\0block_col_indices\0"
    "key_total_sequence_lengths\0sparse_block_size\0SparseAttention\0mark\0mincharnum\0"
    "pad_value\0separators\0tokenexp\0Tokenizer\0TransposeMatMul\0";

static const known_domain domains[] = {
    {4,29}, {5467,5}, {6920,1}, {6982,1}, {7081,1}, {7244,1}
};

static const type_set type_sets[] = {
    {0xc02,0,0,0,0,0}, {0x3cfe,0,0,0,0,0}, {0x13cfe,0,0,0,0,0}, {0x10c02,0,0,0,0,0},
    {0x3cc2,0,0,0,0,0}, {0x13cc2,0,0,0,0,0}, {0x80,0,0,0,0,0}, {0x200,0,0,0,0,0},
    {0x13efe,0,0,0,0,0}, {0x7fffefe,0,0,0,0,0}, {0x3014,0,0,0,0,0}, {0x30fc,0,0,0,0,0},
    {0xc0,0,0,0,0,0}, {0x3efe,0,0,0,0,0}, {0x3ffe,0,0,0,0,0}, {0x13ffe,0,0,0,0,0},
    {0x1f3ffe,0,0,0,0,0}, {0x7f3ffe,0,0,0,0,0}, {0xff3ffe,0,0,0,0,0}, {0x1ff3ffe,0,0,0,0,0},
    {0x7ff3ffe,0,0,0,0,0}, {0x1fff3ffe,0,0,0,0,0}, {0x10402,0,0,0,0,0}, {0x2,0,0,0,0,0},
    {0x1fffe,0,0,0,0,0}, {0xfffe,0,0,0,0,0}, {0,0xfffe,0,0,0,0}, {0x1ffffe,0,0,0,0,0},
    {0x7ffffe,0,0,0,0,0}, {0xfffffe,0,0,0,0,0}, {0x1fffffe,0,0,0,0,0}, {0x7fffffe,0,0,0,0,0},
    {0x1f3efe,0,0,0,0,0}, {0x7f3efe,0,0,0,0,0}, {0xff3efe,0,0,0,0,0}, {0x1ff3efe,0,0,0,0,0},
    {0x7ff3efe,0,0,0,0,0}, {0xc,0,0,0,0,0}, {0x40,0,0,0,0,0}, {0x38c2,0,0,0,0,0}, {0x4c,0,0,0,0,0},
    {0x1e004c,0,0,0,0,0}, {0x7e007c,0,0,0,0,0}, {0xfe007c,0,0,0,0,0}, {0x1010402,0,0,0,0,0},
    {0x6fe007c,0,0,0,0,0}, {0x1efe007c,0,0,0,0,0}, {0x4,0,0,0,0,0}, {0x1f0c02,0,0,0,0,0},
    {0x2c0,0,0,0,0,0}, {0x1fffe,0xfffe,0,0,0,0}, {0x1fffe,0xfffe,0xfffe,0xfffe,0,0},
    {0x1ffffe,0xfffe,0xfffe,0xfffe,0,0}, {0x7ffffe,0xfffe,0xfffe,0xfffe,0,0},
    {0xfffffe,0xfffe,0xfffe,0xfffe,0,0}, {0x1fffffe,0xfffe,0xfffe,0xfffe,0,0},
    {0x7fffffe,0xfffe,0xfffe,0xfffe,0,0}, {0xfffe,0xfffe,0,0,0,0},
    {0x1fffe,0x1fffe,0x1fffe,0x1fffe,0,0}, {0x1ffffe,0x1ffffe,0x1ffffe,0x1fffe,0,0},
    {0x7ffffe,0x7ffffe,0x7ffffe,0x1fffe,0,0}, {0xfffffe,0xfffffe,0xfffffe,0x1fffe,0,0},
    {0x1fffffe,0x1fffffe,0x1fffffe,0x1fffe,0,0}, {0x7fffffe,0x7fffffe,0x7fffffe,0x1fffe,0,0},
    {0x802,0,0,0,0,0}, {0x10002,0,0,0,0,0}, {0xc0e,0,0,0,0,0}, {0x10c0e,0,0,0,0,0},
    {0xcea,0,0,0,0,0}, {0x10cea,0,0,0,0,0}, {0,0,0xfffe,0xfffe,0,0},
    {0x1ffffffe,0x1ffffffe,0,0,0,0}, {0,0,0x1ffffffe,0x1ffffffe,0,0},
    {0xfffe,0xfffe,0xfffe,0xfffe,0,0}, {0x1ffffffe,0x1ffffffe,0x1ffffffe,0x1ffffffe,0,0},
    {0x1004,0,0,0,0,0}, {0xcc2,0,0,0,0,0}, {0x10cc2,0,0,0,0,0}, {0x1e000c,0,0,0,0,0},
    {0x42,0,0,0,0,0}, {0x10442,0,0,0,0,0}, {0x7e003c,0,0,0,0,0}, {0xfe003c,0,0,0,0,0},
    {0x1010442,0,0,0,0,0}, {0x6fe003c,0,0,0,0,0}, {0x1efe003c,0,0,0,0,0}, {0x8e2,0,0,0,0,0},
    {0x10ce2,0,0,0,0,0}, {0x3cce,0,0,0,0,0}, {0x13cce,0,0,0,0,0}, {0x13ece,0,0,0,0,0},
    {0x100,0,0,0,0,0}, {0,0x1fffe,0,0,0,0}, {0x1c0,0,0,0,0,0}, {0xec2,0,0,0,0,0}, {0x9c2,0,0,0,0,0},
    {0x8c2,0,0,0,0,0}, {0,0,0,0,0x102,0}, {0x182,0,0,0,0,0}, {0x180,0,0,0,0,0}, {0,0,0,0,0x982,0},
    {0x982,0,0,0,0,0}, {0x9e2,0,0,0,0,0}, {0,0,0,0,0,0x2}, {0x1ffffffe,0,0,0,0,0},
    {0x1fff3cfe,0,0,0,0,0}, {0x402,0,0,0,0,0}, {0x60007c,0,0,0,0,0}, {0xfe0004,0,0,0,0,0},
    {0x3040e,0,0,0,0,0}, {0x10406,0,0,0,0,0}, {0x39c2,0,0,0,0,0}, {0x1040,0,0,0,0,0},
    {0xe,0,0,0,0,0}, {0x20004,0,0,0,0,0}, {0x1030402,0,0,0,0,0}, {0x60003c,0,0,0,0,0}
};

static const parameter parameters[] = {
    {0,0,1,REQUIRED}, {2,0,1,REQUIRED}, {0,1,1,REQUIRED}, {2,1,1,REQUIRED}, {0,2,1,REQUIRED},
    {2,2,1,REQUIRED}, {25,0,1,REQUIRED}, {31,0,1,REQUIRED}, {25,3,1,REQUIRED}, {31,3,1,REQUIRED},
    {49,0,1,REQUIRED}, {51,0,1,REQUIRED}, {53,0,1,REQUIRED}, {49,4,1,REQUIRED}, {51,4,1,REQUIRED},
    {53,4,1,REQUIRED}, {49,5,1,REQUIRED}, {51,5,1,REQUIRED}, {53,5,1,REQUIRED}, {49,2,1,REQUIRED},
    {51,2,1,REQUIRED}, {53,2,1,REQUIRED}, {94,3,1,REQUIRED}, {100,6,2,REQUIRED}, {105,3,1,REQUIRED},
    {49,7,1,REQUIRED}, {51,7,1,REQUIRED}, {53,7,2,REQUIRED}, {139,1,1,REQUIRED}, {144,6,0,REQUIRED},
    {139,2,1,REQUIRED}, {217,3,1,REQUIRED}, {219,3,1,REQUIRED}, {221,3,2,REQUIRED},
    {223,8,3,OPTIONAL}, {233,3,1,OPTIONAL}, {242,3,2,OPTIONAL}, {2,3,1,REQUIRED},
    {253,3,1,OPTIONAL}, {265,3,2,OPTIONAL}, {279,3,1,OPTIONAL}, {217,3,1,REQUIRED},
    {219,3,1,REQUIRED}, {221,3,2,REQUIRED}, {223,8,3,OPTIONAL}, {233,3,1,OPTIONAL},
    {242,3,2,OPTIONAL}, {395,6,0,OPTIONAL}, {0,3,1,REQUIRED}, {2,3,1,REQUIRED}, {0,0,1,REQUIRED},
    {353,0,1,REQUIRED}, {51,0,1,REQUIRED}, {542,0,1,REQUIRED}, {547,0,1,REQUIRED}, {2,0,1,REQUIRED},
    {542,0,1,OPTIONAL}, {547,0,1,OPTIONAL}, {551,0,1,OPTIONAL}, {562,0,1,OPTIONAL},
    {0,3,1,REQUIRED}, {353,3,1,REQUIRED}, {51,3,1,REQUIRED}, {624,3,2,REQUIRED}, {635,3,2,REQUIRED},
    {2,3,1,REQUIRED}, {645,3,2,OPTIONAL}, {658,3,2,OPTIONAL}, {0,3,1,REQUIRED}, {353,3,2,REQUIRED},
    {51,3,2,REQUIRED}, {624,3,3,REQUIRED}, {635,3,3,REQUIRED}, {2,3,1,REQUIRED}, {645,3,3,OPTIONAL},
    {658,3,3,OPTIONAL}, {31,8,2,REQUIRED}, {25,9,1,REQUIRED}, {31,9,2,REQUIRED}, {0,10,1,REQUIRED},
    {2,10,1,REQUIRED}, {716,10,1,REQUIRED}, {0,11,1,REQUIRED}, {2,11,1,REQUIRED},
    {716,11,1,REQUIRED}, {49,11,1,REQUIRED}, {51,11,1,REQUIRED}, {53,11,1,REQUIRED},
    {0,11,1,REQUIRED}, {2,11,1,REQUIRED}, {100,12,1,REQUIRED}, {31,2,2,REQUIRED},
    {25,13,1,REQUIRED}, {31,13,2,REQUIRED}, {25,14,1,REQUIRED}, {31,14,2,REQUIRED},
    {25,15,1,REQUIRED}, {31,15,2,REQUIRED}, {25,16,1,REQUIRED}, {31,16,2,REQUIRED},
    {25,17,1,REQUIRED}, {31,17,2,REQUIRED}, {25,18,1,REQUIRED}, {31,18,2,REQUIRED},
    {25,19,1,REQUIRED}, {31,19,2,REQUIRED}, {25,20,1,REQUIRED}, {31,20,2,REQUIRED},
    {25,21,1,REQUIRED}, {31,21,2,REQUIRED}, {25,15,1,REQUIRED}, {848,15,2,REQUIRED},
    {25,16,1,REQUIRED}, {848,16,2,REQUIRED}, {25,17,1,REQUIRED}, {848,17,2,REQUIRED},
    {25,18,1,REQUIRED}, {848,18,2,REQUIRED}, {25,19,1,REQUIRED}, {848,19,2,REQUIRED},
    {25,20,1,REQUIRED}, {848,20,2,REQUIRED}, {25,22,1,REQUIRED}, {869,22,1,REQUIRED},
    {876,22,1,OPTIONAL}, {881,22,1,OPTIONAL}, {31,22,1,REQUIRED}, {892,22,1,REQUIRED},
    {0,23,1,REQUIRED}, {2,23,1,REQUIRED}, {961,24,1,REQUIRED}, {972,12,2,REQUIRED},
    {978,24,1,REQUIRED}, {25,0,1,REQUIRED}, {1013,0,1,OPTIONAL}, {1009,0,1,OPTIONAL},
    {25,1,1,REQUIRED}, {1013,1,1,OPTIONAL}, {1009,1,1,OPTIONAL}, {31,1,1,REQUIRED},
    {25,2,1,REQUIRED}, {1013,2,1,OPTIONAL}, {1009,2,1,OPTIONAL}, {31,2,1,REQUIRED},
    {25,24,1,REQUIRED}, {1022,6,0,REQUIRED}, {1034,6,0,REQUIRED}, {31,24,1,REQUIRED},
    {25,25,1,REQUIRED}, {1053,7,2,REQUIRED}, {31,25,1,REQUIRED}, {25,24,1,REQUIRED},
    {1053,7,2,REQUIRED}, {1072,0,1,VARIADIC}, {1079,0,1,REQUIRED}, {1072,25,1,VARIADIC},
    {1079,25,1,REQUIRED}, {1072,24,1,VARIADIC}, {1079,24,1,REQUIRED}, {1100,26,1,REQUIRED},
    {1079,25,2,REQUIRED}, {31,27,1,REQUIRED}, {31,28,1,REQUIRED}, {31,29,1,REQUIRED},
    {31,30,1,REQUIRED}, {31,31,1,REQUIRED}, {25,6,1,REQUIRED}, {31,32,2,REQUIRED},
    {31,33,2,REQUIRED}, {31,34,2,REQUIRED}, {31,35,2,REQUIRED}, {31,36,2,REQUIRED},
    {0,0,1,REQUIRED}, {1260,0,1,REQUIRED}, {51,0,1,OPTIONAL}, {0,3,1,REQUIRED}, {1260,3,1,REQUIRED},
    {51,3,1,OPTIONAL}, {1273,37,1,REQUIRED}, {1275,37,2,REQUIRED}, {1277,37,1,OPTIONAL},
    {1290,37,2,OPTIONAL}, {1303,38,3,REQUIRED}, {1273,5,1,REQUIRED}, {55,12,2,REQUIRED},
    {1303,5,1,REQUIRED}, {1273,39,1,REQUIRED}, {55,12,2,REQUIRED}, {1303,39,1,REQUIRED},
    {25,3,1,REQUIRED}, {1413,12,2,OPTIONAL}, {25,3,1,REQUIRED}, {1413,12,2,OPTIONAL},
    {55,6,0,OPTIONAL}, {0,0,1,REQUIRED}, {1260,0,1,REQUIRED}, {1445,0,1,REQUIRED},
    {51,0,1,OPTIONAL}, {1452,0,1,OPTIONAL}, {0,3,1,REQUIRED}, {1260,3,1,REQUIRED},
    {1445,3,1,REQUIRED}, {51,3,1,OPTIONAL}, {1452,3,1,OPTIONAL}, {25,25,1,REQUIRED},
    {25,24,1,REQUIRED}, {1273,40,1,REQUIRED}, {1513,23,0,REQUIRED}, {1277,40,1,OPTIONAL},
    {1303,23,0,REQUIRED}, {1273,41,1,REQUIRED}, {1513,22,2,REQUIRED}, {1277,41,1,OPTIONAL},
    {1303,22,2,REQUIRED}, {1273,42,1,REQUIRED}, {1513,22,2,REQUIRED}, {1277,42,1,OPTIONAL},
    {1273,43,1,REQUIRED}, {1513,22,2,REQUIRED}, {1277,43,1,OPTIONAL}, {1303,22,3,REQUIRED},
    {1273,43,1,REQUIRED}, {1513,44,2,REQUIRED}, {1277,43,1,OPTIONAL}, {1273,45,1,REQUIRED},
    {1513,44,2,REQUIRED}, {1277,45,1,OPTIONAL}, {1273,46,1,REQUIRED}, {1513,44,2,REQUIRED},
    {1277,46,1,OPTIONAL}, {1273,47,0,REQUIRED}, {1303,3,1,REQUIRED}, {139,0,1,REQUIRED},
    {31,0,1,REQUIRED}, {1452,0,1,OPTIONAL}, {31,0,1,REQUIRED}, {1452,7,2,OPTIONAL},
    {139,0,1,REQUIRED}, {1594,0,2,OPTIONAL}, {670,7,3,OPTIONAL}, {31,0,1,REQUIRED},
    {1452,7,3,OPTIONAL}, {139,3,1,REQUIRED}, {1594,0,2,OPTIONAL}, {670,7,3,OPTIONAL},
    {31,3,1,REQUIRED}, {1452,7,3,OPTIONAL}, {139,48,1,REQUIRED}, {1594,48,2,OPTIONAL},
    {670,7,3,OPTIONAL}, {31,48,1,REQUIRED}, {1452,7,3,OPTIONAL}, {1273,23,1,REQUIRED},
    {1303,47,2,REQUIRED}, {1608,23,0,REQUIRED}, {1616,47,2,REQUIRED}, {139,25,1,REQUIRED},
    {1651,12,2,REQUIRED}, {1658,12,2,REQUIRED}, {990,12,2,OPTIONAL}, {1676,1,1,VARIADIC},
    {1683,1,1,REQUIRED}, {1676,2,1,VARIADIC}, {1683,2,1,REQUIRED}, {49,49,1,REQUIRED},
    {51,49,1,REQUIRED}, {49,13,1,REQUIRED}, {51,13,1,REQUIRED}, {49,8,1,REQUIRED},
    {51,8,1,REQUIRED}, {49,15,1,REQUIRED}, {51,15,1,REQUIRED}, {25,1,1,REQUIRED},
    {25,25,1,REQUIRED}, {972,6,0,REQUIRED}, {25,24,1,REQUIRED}, {972,6,0,REQUIRED},
    {25,8,1,REQUIRED}, {25,28,1,REQUIRED}, {25,29,1,REQUIRED}, {25,30,1,REQUIRED},
    {25,31,1,REQUIRED}, {0,0,1,REQUIRED}, {1260,0,1,REQUIRED}, {1761,0,1,REQUIRED},
    {51,0,1,OPTIONAL}, {1763,38,2,OPTIONAL}, {1777,0,1,OPTIONAL}, {2,0,1,OPTIONAL},
    {1787,0,1,REQUIRED}, {2,0,1,OPTIONAL}, {1787,0,1,OPTIONAL}, {0,3,1,REQUIRED},
    {1260,3,1,REQUIRED}, {1761,3,1,REQUIRED}, {51,3,1,OPTIONAL}, {1763,38,2,OPTIONAL},
    {1777,3,1,OPTIONAL}, {2,3,1,OPTIONAL}, {1787,3,1,OPTIONAL}, {139,25,1,REQUIRED},
    {1915,12,2,REQUIRED}, {139,24,1,REQUIRED}, {1915,12,2,REQUIRED}, {139,25,1,REQUIRED},
    {1915,6,0,REQUIRED}, {139,24,1,REQUIRED}, {1915,6,0,REQUIRED}, {49,3,1,REQUIRED},
    {51,3,1,REQUIRED}, {49,0,1,REQUIRED}, {51,0,1,REQUIRED}, {53,0,1,REQUIRED}, {49,4,1,REQUIRED},
    {51,4,1,REQUIRED}, {53,4,1,REQUIRED}, {2,4,1,REQUIRED}, {49,4,1,REQUIRED}, {51,4,1,REQUIRED},
    {53,4,1,OPTIONAL}, {49,5,1,REQUIRED}, {51,5,1,REQUIRED}, {53,5,1,OPTIONAL}, {2,5,1,REQUIRED},
    {49,1,1,REQUIRED}, {51,1,1,REQUIRED}, {0,25,1,REQUIRED}, {105,0,2,REQUIRED}, {2,25,1,REQUIRED},
    {0,24,1,REQUIRED}, {105,3,2,REQUIRED}, {2,24,1,REQUIRED}, {0,3,1,REQUIRED}, {353,3,1,REQUIRED},
    {876,3,1,REQUIRED}, {25,3,1,REQUIRED}, {2166,3,1,REQUIRED}, {2174,12,2,REQUIRED},
    {876,3,1,OPTIONAL}, {25,50,1,REQUIRED}, {31,50,1,REQUIRED}, {25,51,1,REQUIRED},
    {31,51,1,REQUIRED}, {25,52,1,REQUIRED}, {31,52,1,REQUIRED}, {25,53,1,REQUIRED},
    {31,53,1,REQUIRED}, {25,54,1,REQUIRED}, {31,54,1,REQUIRED}, {25,55,1,REQUIRED},
    {31,55,1,REQUIRED}, {25,56,1,REQUIRED}, {31,56,1,REQUIRED}, {2266,7,1,REQUIRED},
    {2271,25,0,VARIADIC}, {2271,57,0,VARIADIC}, {2271,58,0,VARIADIC}, {2271,59,0,VARIADIC},
    {2271,60,0,VARIADIC}, {2271,61,0,VARIADIC}, {2271,62,0,VARIADIC}, {2271,63,0,VARIADIC},
    {2306,47,1,REQUIRED}, {2321,47,2,REQUIRED}, {25,0,1,REQUIRED}, {353,0,1,REQUIRED},
    {51,0,1,REQUIRED}, {25,3,1,REQUIRED}, {353,3,1,REQUIRED}, {51,3,1,REQUIRED}, {0,64,1,REQUIRED},
    {2,7,2,REQUIRED}, {0,48,1,REQUIRED}, {0,0,1,REQUIRED}, {1260,0,1,REQUIRED}, {1761,0,1,REQUIRED},
    {51,0,1,OPTIONAL}, {1763,38,2,OPTIONAL}, {1777,0,1,OPTIONAL}, {2439,0,1,OPTIONAL},
    {2449,0,1,OPTIONAL}, {2,0,1,OPTIONAL}, {1787,0,1,OPTIONAL}, {2451,0,1,OPTIONAL},
    {0,3,1,REQUIRED}, {1260,3,1,REQUIRED}, {1761,3,1,REQUIRED}, {51,3,1,OPTIONAL},
    {1763,38,2,OPTIONAL}, {1777,3,1,OPTIONAL}, {2439,3,1,OPTIONAL}, {2449,3,1,OPTIONAL},
    {2,3,1,OPTIONAL}, {1787,3,1,OPTIONAL}, {2451,3,1,OPTIONAL}, {0,3,1,REQUIRED},
    {2473,3,2,REQUIRED}, {51,3,2,OPTIONAL}, {2,3,2,REQUIRED}, {2479,64,3,OPTIONAL},
    {2484,64,3,OPTIONAL}, {0,3,1,REQUIRED}, {2473,3,1,REQUIRED}, {51,3,1,OPTIONAL},
    {2,3,1,REQUIRED}, {2479,65,2,OPTIONAL}, {2484,65,2,OPTIONAL}, {2540,22,1,REQUIRED},
    {2546,22,1,REQUIRED}, {1143,22,1,REQUIRED}, {881,22,2,OPTIONAL}, {2550,22,1,OPTIONAL},
    {82,22,1,OPTIONAL}, {31,22,1,REQUIRED}, {892,22,2,REQUIRED}, {31,22,1,REQUIRED},
    {892,22,2,REQUIRED}, {2610,22,2,OPTIONAL}, {2663,6,1,OPTIONAL}, {2266,7,2,OPTIONAL},
    {2665,25,0,VARIADIC}, {2675,25,0,VARIADIC}, {2663,6,1,OPTIONAL}, {2266,7,2,OPTIONAL},
    {2665,57,0,VARIADIC}, {2675,57,0,VARIADIC}, {2663,6,1,OPTIONAL}, {2266,7,2,OPTIONAL},
    {2665,58,0,VARIADIC}, {2675,58,0,VARIADIC}, {2663,6,1,OPTIONAL}, {2266,7,2,OPTIONAL},
    {2665,59,0,VARIADIC}, {2675,59,0,VARIADIC}, {2663,6,1,OPTIONAL}, {2266,7,2,OPTIONAL},
    {2665,60,0,VARIADIC}, {2675,60,0,VARIADIC}, {2663,6,1,OPTIONAL}, {2266,7,2,OPTIONAL},
    {2665,61,0,VARIADIC}, {2675,61,0,VARIADIC}, {2663,6,1,OPTIONAL}, {2266,7,2,OPTIONAL},
    {2665,62,0,VARIADIC}, {2675,62,0,VARIADIC}, {2663,6,1,OPTIONAL}, {2266,7,2,OPTIONAL},
    {2665,63,0,VARIADIC}, {2675,63,0,VARIADIC}, {49,37,1,REQUIRED}, {51,37,2,REQUIRED},
    {2740,37,1,OPTIONAL}, {2753,37,2,OPTIONAL}, {2,38,3,REQUIRED}, {2780,0,1,VARIADIC},
    {1009,0,1,REQUIRED}, {2780,1,1,VARIADIC}, {1009,1,1,REQUIRED}, {2780,2,1,VARIADIC},
    {1009,2,1,REQUIRED}, {2,0,1,REQUIRED}, {2799,6,2,OPTIONAL}, {0,66,1,REQUIRED},
    {2,66,1,REQUIRED}, {2799,6,2,OPTIONAL}, {0,67,1,REQUIRED}, {2,67,1,REQUIRED},
    {2799,6,2,OPTIONAL}, {0,0,1,REQUIRED}, {2821,0,1,REQUIRED}, {0,3,1,REQUIRED},
    {2821,3,1,REQUIRED}, {0,0,1,REQUIRED}, {2864,6,2,REQUIRED}, {1332,6,2,OPTIONAL},
    {0,3,1,REQUIRED}, {2864,6,2,REQUIRED}, {1332,6,2,OPTIONAL}, {542,0,1,REQUIRED},
    {2780,3,1,VARIADIC}, {542,3,1,REQUIRED}, {2937,12,1,REQUIRED}, {1413,12,1,REQUIRED},
    {2950,12,1,REQUIRED}, {2962,3,2,REQUIRED}, {2979,3,2,REQUIRED}, {31,2,3,REQUIRED},
    {1013,0,1,REQUIRED}, {1013,1,1,REQUIRED}, {1013,2,1,REQUIRED}, {53,1,1,REQUIRED},
    {31,12,2,REQUIRED}, {0,68,1,REQUIRED}, {2,68,1,REQUIRED}, {0,69,1,REQUIRED}, {2,69,1,REQUIRED},
    {25,0,1,REQUIRED}, {3064,12,2,REQUIRED}, {869,0,1,OPTIONAL}, {3071,0,1,REQUIRED},
    {25,3,1,REQUIRED}, {3064,12,2,REQUIRED}, {869,3,1,OPTIONAL}, {3071,3,1,REQUIRED},
    {3125,23,0,REQUIRED}, {3131,23,0,REQUIRED}, {3138,6,0,OPTIONAL}, {3165,23,0,OPTIONAL},
    {3179,23,0,OPTIONAL}, {3195,6,0,REQUIRED}, {0,25,1,REQUIRED}, {2,6,0,REQUIRED},
    {0,24,1,REQUIRED}, {0,7,1,REQUIRED}, {2,7,1,REQUIRED}, {1915,1,1,REQUIRED}, {3259,1,2,REQUIRED},
    {3265,25,3,REQUIRED}, {31,25,3,REQUIRED}, {1915,1,1,REQUIRED}, {3259,1,2,REQUIRED},
    {3265,24,3,REQUIRED}, {31,24,3,REQUIRED}, {25,57,1,OPTIONAL}, {31,70,2,REQUIRED},
    {25,71,1,OPTIONAL}, {31,72,2,REQUIRED}, {25,70,1,REQUIRED}, {31,57,2,REQUIRED},
    {25,73,1,REQUIRED}, {25,74,1,REQUIRED}, {31,71,2,REQUIRED}, {31,7,2,REQUIRED},
    {25,73,1,OPTIONAL}, {25,74,1,OPTIONAL}, {0,0,1,REQUIRED}, {3334,0,1,REQUIRED}, {0,4,1,REQUIRED},
    {3334,4,1,REQUIRED}, {0,5,1,REQUIRED}, {3334,5,1,REQUIRED}, {0,47,1,REQUIRED},
    {2,75,2,REQUIRED}, {139,1,1,REQUIRED}, {479,6,0,REQUIRED}, {3407,1,1,OPTIONAL},
    {139,24,1,REQUIRED}, {479,6,0,REQUIRED}, {3407,24,1,OPTIONAL}, {139,24,1,REQUIRED},
    {479,6,0,REQUIRED}, {3407,24,1,OPTIONAL}, {990,12,2,OPTIONAL}, {139,28,1,REQUIRED},
    {479,6,0,REQUIRED}, {3407,28,1,OPTIONAL}, {990,12,2,OPTIONAL}, {139,29,1,REQUIRED},
    {479,6,0,REQUIRED}, {3407,29,1,OPTIONAL}, {990,12,2,OPTIONAL}, {139,30,1,REQUIRED},
    {479,6,0,REQUIRED}, {3407,30,1,OPTIONAL}, {990,12,2,OPTIONAL}, {139,31,1,REQUIRED},
    {479,6,0,REQUIRED}, {3407,31,1,OPTIONAL}, {990,12,2,OPTIONAL}, {0,0,1,REQUIRED},
    {2,0,1,REQUIRED}, {716,0,1,REQUIRED}, {0,76,1,REQUIRED}, {2,1,2,REQUIRED}, {716,76,1,REQUIRED},
    {0,77,1,REQUIRED}, {2,1,2,REQUIRED}, {716,77,1,REQUIRED}, {0,77,1,REQUIRED}, {2,2,2,REQUIRED},
    {1273,37,1,REQUIRED}, {1513,23,0,REQUIRED}, {1277,37,1,REQUIRED}, {1275,37,2,REQUIRED},
    {3445,23,0,REQUIRED}, {1290,37,2,REQUIRED}, {1608,23,0,REQUIRED}, {1616,37,3,REQUIRED},
    {51,38,4,OPTIONAL}, {1303,37,3,REQUIRED}, {3465,37,1,REQUIRED}, {3467,23,0,REQUIRED},
    {2740,37,1,REQUIRED}, {3475,37,2,REQUIRED}, {3477,23,0,REQUIRED}, {2753,37,2,REQUIRED},
    {1608,23,0,REQUIRED}, {1616,37,3,REQUIRED}, {3465,78,1,REQUIRED}, {3467,22,2,REQUIRED},
    {2740,78,1,REQUIRED}, {3475,78,3,REQUIRED}, {3477,22,2,REQUIRED}, {2753,78,3,REQUIRED},
    {1608,22,2,REQUIRED}, {1616,78,4,REQUIRED}, {1303,78,4,REQUIRED}, {1273,79,1,REQUIRED},
    {1608,23,0,REQUIRED}, {1616,37,2,OPTIONAL}, {1303,37,2,REQUIRED}, {1273,80,1,REQUIRED},
    {1608,80,1,REQUIRED}, {1616,78,2,OPTIONAL}, {1303,78,2,REQUIRED}, {1273,80,1,REQUIRED},
    {1608,80,1,REQUIRED}, {1616,81,2,OPTIONAL}, {1303,81,2,REQUIRED}, {1273,80,1,REQUIRED},
    {1608,80,2,REQUIRED}, {1616,82,3,OPTIONAL}, {1303,82,3,REQUIRED}, {1273,80,1,REQUIRED},
    {1608,83,2,REQUIRED}, {1616,82,3,OPTIONAL}, {1273,80,1,REQUIRED}, {1608,83,2,REQUIRED},
    {1616,84,3,OPTIONAL}, {1303,84,3,REQUIRED}, {1273,80,1,REQUIRED}, {1608,83,2,REQUIRED},
    {1616,85,3,OPTIONAL}, {1303,85,3,REQUIRED}, {0,3,1,REQUIRED}, {353,3,2,REQUIRED},
    {2,3,2,REQUIRED}, {31,0,2,REQUIRED}, {31,3,2,REQUIRED}, {3616,86,1,REQUIRED},
    {3622,86,1,REQUIRED}, {3628,86,1,REQUIRED}, {31,86,1,REQUIRED}, {3616,87,1,REQUIRED},
    {3622,87,1,REQUIRED}, {3628,87,1,REQUIRED}, {31,87,1,REQUIRED}, {139,4,1,REQUIRED},
    {144,4,1,REQUIRED}, {139,5,1,REQUIRED}, {144,5,1,REQUIRED}, {139,5,1,REQUIRED},
    {990,6,0,OPTIONAL}, {139,3,1,REQUIRED}, {990,6,0,OPTIONAL}, {144,3,1,REQUIRED},
    {139,88,1,REQUIRED}, {144,88,1,REQUIRED}, {139,89,1,REQUIRED}, {144,89,1,REQUIRED},
    {139,89,1,REQUIRED}, {990,6,0,OPTIONAL}, {139,90,1,REQUIRED}, {990,6,0,OPTIONAL},
    {144,90,1,REQUIRED}, {0,91,1,REQUIRED}, {3815,0,1,REQUIRED}, {139,25,1,REQUIRED},
    {972,6,0,REQUIRED}, {3815,25,1,REQUIRED}, {139,24,1,REQUIRED}, {972,6,0,REQUIRED},
    {3815,24,1,REQUIRED}, {139,27,1,REQUIRED}, {972,6,0,REQUIRED}, {3815,27,1,REQUIRED},
    {139,28,1,REQUIRED}, {972,6,0,REQUIRED}, {3815,28,1,REQUIRED}, {139,29,1,REQUIRED},
    {972,6,0,REQUIRED}, {3815,29,1,REQUIRED}, {139,30,1,REQUIRED}, {972,6,0,REQUIRED},
    {3815,30,1,REQUIRED}, {139,31,1,REQUIRED}, {972,6,0,REQUIRED}, {3815,31,1,REQUIRED},
    {0,25,1,REQUIRED}, {3842,23,0,REQUIRED}, {0,25,1,REQUIRED}, {3864,0,2,REQUIRED},
    {3842,23,0,REQUIRED}, {3868,6,0,OPTIONAL}, {0,24,1,REQUIRED}, {3864,0,2,OPTIONAL},
    {3842,23,0,OPTIONAL}, {3868,6,0,OPTIONAL}, {25,25,1,REQUIRED}, {1763,6,0,REQUIRED},
    {25,24,1,REQUIRED}, {1763,6,0,REQUIRED}, {0,0,1,REQUIRED}, {2821,0,1,REQUIRED},
    {4078,6,2,REQUIRED}, {0,3,1,REQUIRED}, {2821,3,1,REQUIRED}, {4078,6,2,REQUIRED},
    {0,22,1,REQUIRED}, {4147,22,1,REQUIRED}, {4157,22,1,REQUIRED}, {4167,6,2,OPTIONAL},
    {2,22,1,REQUIRED}, {4245,3,1,REQUIRED}, {4252,12,2,REQUIRED}, {4263,3,1,OPTIONAL},
    {4270,12,2,OPTIONAL}, {1763,6,1,OPTIONAL}, {4299,25,0,VARIADIC}, {4329,25,0,VARIADIC},
    {4299,25,0,VARIADIC}, {4299,24,0,VARIADIC}, {4329,24,0,VARIADIC}, {4299,27,0,VARIADIC},
    {4329,27,0,VARIADIC}, {4299,28,0,VARIADIC}, {4329,28,0,VARIADIC}, {4299,29,0,VARIADIC},
    {4329,29,0,VARIADIC}, {4299,30,0,VARIADIC}, {4329,30,0,VARIADIC}, {4299,31,0,VARIADIC},
    {4329,31,0,VARIADIC}, {139,25,1,REQUIRED}, {1915,12,2,REQUIRED}, {4468,25,1,REQUIRED},
    {139,24,1,REQUIRED}, {1915,12,2,REQUIRED}, {4468,24,1,REQUIRED}, {139,25,1,REQUIRED},
    {1915,6,0,REQUIRED}, {4468,25,1,REQUIRED}, {139,24,1,REQUIRED}, {1915,6,0,REQUIRED},
    {4468,24,1,REQUIRED}, {1100,26,1,REQUIRED}, {4521,12,2,REQUIRED}, {4530,25,3,REQUIRED},
    {1860,26,2,REQUIRED}, {31,26,1,REQUIRED}, {1100,26,1,REQUIRED}, {4521,12,2,OPTIONAL},
    {1860,26,1,REQUIRED}, {1100,26,1,REQUIRED}, {4530,25,2,REQUIRED}, {4521,12,3,OPTIONAL},
    {4609,6,2,REQUIRED}, {1100,26,1,REQUIRED}, {4631,57,0,VARIADIC}, {4649,26,0,VARIADIC},
    {139,25,1,REQUIRED}, {972,6,2,REQUIRED}, {139,24,1,REQUIRED}, {139,27,1,REQUIRED},
    {139,28,1,REQUIRED}, {139,29,1,REQUIRED}, {139,30,1,REQUIRED}, {139,31,1,REQUIRED},
    {25,2,1,REQUIRED}, {2,3,2,REQUIRED}, {4710,64,3,OPTIONAL}, {100,6,2,REQUIRED},
    {139,25,1,REQUIRED}, {1651,12,2,REQUIRED}, {1658,12,2,REQUIRED}, {990,12,2,OPTIONAL},
    {4771,12,2,OPTIONAL}, {139,24,1,REQUIRED}, {1651,12,2,REQUIRED}, {1658,12,2,REQUIRED},
    {990,12,2,OPTIONAL}, {4771,12,2,OPTIONAL}, {3131,0,1,REQUIRED}, {4785,12,2,REQUIRED},
    {2166,0,1,OPTIONAL}, {31,0,1,REQUIRED}, {4792,0,1,OPTIONAL}, {3131,3,1,REQUIRED},
    {4785,12,2,REQUIRED}, {2166,3,1,OPTIONAL}, {31,3,1,REQUIRED}, {4792,3,1,OPTIONAL},
    {25,0,1,REQUIRED}, {4856,0,1,OPTIONAL}, {4862,0,1,VARIADIC}, {2271,25,1,VARIADIC},
    {25,24,1,REQUIRED}, {4856,6,0,OPTIONAL}, {2271,24,1,VARIADIC}, {25,25,1,REQUIRED},
    {4856,12,2,OPTIONAL}, {1860,26,3,REQUIRED}, {25,24,1,REQUIRED}, {4856,12,2,OPTIONAL},
    {1860,92,3,REQUIRED}, {4912,25,1,REQUIRED}, {139,24,1,REQUIRED}, {990,6,0,OPTIONAL},
    {4912,24,1,REQUIRED}, {139,28,1,REQUIRED}, {990,6,0,OPTIONAL}, {4912,28,1,REQUIRED},
    {139,29,1,REQUIRED}, {990,6,0,OPTIONAL}, {4912,29,1,REQUIRED}, {139,30,1,REQUIRED},
    {990,6,0,OPTIONAL}, {4912,30,1,REQUIRED}, {139,31,1,REQUIRED}, {990,6,0,OPTIONAL},
    {4912,31,1,REQUIRED}, {0,91,1,REQUIRED}, {2,91,1,REQUIRED}, {716,91,1,REQUIRED},
    {0,91,0,REQUIRED}, {2,91,0,REQUIRED}, {2,91,2,REQUIRED}, {716,6,3,REQUIRED},
    {5053,0,1,REQUIRED}, {5053,3,1,REQUIRED}, {5083,30,1,REQUIRED}, {5094,30,1,REQUIRED},
    {5101,6,0,OPTIONAL}, {5115,30,1,REQUIRED}, {0,93,1,REQUIRED}, {2,23,2,REQUIRED},
    {25,0,1,REQUIRED}, {5277,0,1,REQUIRED}, {55,0,1,REQUIRED}, {25,25,1,REQUIRED},
    {5288,6,2,REQUIRED}, {25,24,1,REQUIRED}, {5288,6,2,REQUIRED}, {5296,0,1,REQUIRED},
    {2799,6,2,REQUIRED}, {0,0,1,REQUIRED}, {219,6,0,REQUIRED}, {0,1,1,REQUIRED}, {219,6,0,REQUIRED},
    {5296,1,1,REQUIRED}, {2799,6,2,REQUIRED}, {0,2,1,REQUIRED}, {219,6,0,REQUIRED},
    {5296,2,1,REQUIRED}, {2799,6,2,REQUIRED}, {5323,25,1,REQUIRED}, {5323,24,1,REQUIRED},
    {5323,28,1,REQUIRED}, {5323,29,1,REQUIRED}, {5323,30,1,REQUIRED}, {5323,31,1,REQUIRED},
    {25,24,1,REQUIRED}, {1737,6,0,OPTIONAL}, {2,25,1,REQUIRED}, {1915,6,0,OPTIONAL},
    {5361,6,0,OPTIONAL}, {5377,6,0,OPTIONAL}, {2,24,1,REQUIRED}, {1915,6,0,OPTIONAL},
    {5361,6,0,OPTIONAL}, {5377,6,0,OPTIONAL}, {0,75,1,REQUIRED}, {5391,6,0,REQUIRED},
    {2,47,2,REQUIRED}, {5404,25,1,REQUIRED}, {139,24,1,REQUIRED}, {990,6,0,REQUIRED},
    {5404,24,1,REQUIRED}, {139,28,1,REQUIRED}, {990,6,0,REQUIRED}, {5404,28,1,REQUIRED},
    {139,29,1,REQUIRED}, {990,6,0,REQUIRED}, {5404,29,1,REQUIRED}, {139,30,1,REQUIRED},
    {990,6,0,REQUIRED}, {5404,30,1,REQUIRED}, {139,31,1,REQUIRED}, {990,6,0,REQUIRED},
    {5404,31,1,REQUIRED}, {0,94,1,REQUIRED}, {2,94,1,REQUIRED}, {1053,7,1,REQUIRED},
    {0,25,2,REQUIRED}, {2,25,2,REQUIRED}, {31,25,2,REQUIRED}, {1053,7,1,REQUIRED},
    {0,24,2,REQUIRED}, {2,24,2,REQUIRED}, {31,24,2,REQUIRED}, {0,95,1,REQUIRED}, {2,6,0,REQUIRED},
    {716,95,1,REQUIRED}, {0,96,1,REQUIRED}, {2,96,1,REQUIRED}, {0,97,1,REQUIRED}, {2,98,2,REQUIRED},
    {0,99,1,REQUIRED}, {2,99,2,REQUIRED}, {0,100,1,REQUIRED}, {2,101,2,REQUIRED}, {0,96,1,VARIADIC},
    {2,23,0,REQUIRED}, {0,98,1,REQUIRED}, {0,102,1,REQUIRED}, {2,102,2,REQUIRED}, {2,99,2,REQUIRED},
    {716,23,0,REQUIRED}, {0,95,1,REQUIRED}, {0,23,0,REQUIRED}, {716,103,1,REQUIRED},
    {217,3,1,REQUIRED}, {219,3,1,REQUIRED}, {221,3,1,REQUIRED}, {1761,64,1,REQUIRED},
    {6950,6,2,REQUIRED}, {1072,64,0,VARIADIC}, {2271,64,0,VARIADIC}, {1676,25,0,VARIADIC},
    {7042,0,0,VARIADIC}, {139,104,1,REQUIRED}, {7074,104,1,REQUIRED}, {139,104,1,REQUIRED},
    {3064,105,0,REQUIRED}, {25,22,1,REQUIRED}, {2166,22,1,REQUIRED}, {876,22,1,OPTIONAL},
    {7098,38,2,OPTIONAL}, {7109,22,1,OPTIONAL}, {7114,22,1,OPTIONAL}, {7129,38,2,OPTIONAL},
    {31,22,1,REQUIRED}, {7150,22,1,OPTIONAL}, {0,106,1,REQUIRED}, {876,106,1,REQUIRED},
    {7258,106,1,REQUIRED}, {2,106,1,REQUIRED}, {53,3,1,REQUIRED}, {139,0,1,REQUIRED},
    {876,0,1,REQUIRED}, {0,106,1,REQUIRED}, {876,106,1,REQUIRED}, {49,64,1,REQUIRED},
    {51,64,1,REQUIRED}, {53,64,1,REQUIRED}, {31,22,1,REQUIRED}, {892,22,1,REQUIRED},
    {7338,22,1,OPTIONAL}, {2540,106,1,REQUIRED}, {2546,106,1,OPTIONAL}, {1143,106,1,OPTIONAL},
    {7098,38,2,OPTIONAL}, {7114,106,1,OPTIONAL}, {233,106,1,OPTIONAL}, {242,106,1,OPTIONAL},
    {7129,38,2,OPTIONAL}, {7474,38,2,OPTIONAL}, {7485,38,2,OPTIONAL}, {876,106,1,OPTIONAL},
    {31,106,1,REQUIRED}, {253,106,1,OPTIONAL}, {265,106,1,OPTIONAL}, {7503,106,3,OPTIONAL},
    {1273,107,1,REQUIRED}, {1513,106,2,REQUIRED}, {1277,107,1,OPTIONAL}, {1303,106,2,REQUIRED},
    {0,23,1,REQUIRED}, {1260,37,2,REQUIRED}, {1761,37,2,REQUIRED}, {51,23,1,OPTIONAL},
    {1763,38,3,OPTIONAL}, {1777,23,1,OPTIONAL}, {2439,23,1,OPTIONAL}, {2449,23,1,OPTIONAL},
    {7548,23,1,REQUIRED}, {7556,37,2,REQUIRED}, {7569,23,1,REQUIRED}, {7577,37,2,REQUIRED},
    {2,23,1,OPTIONAL}, {1787,23,1,OPTIONAL}, {2451,23,1,OPTIONAL}, {49,23,1,REQUIRED},
    {51,37,2,REQUIRED}, {3477,23,1,REQUIRED}, {2753,37,2,OPTIONAL}, {876,23,1,OPTIONAL},
    {7632,38,1,REQUIRED}, {7642,38,1,OPTIONAL}, {7654,106,2,REQUIRED}, {7669,106,2,REQUIRED},
    {7688,106,2,OPTIONAL}, {4510,106,2,REQUIRED}, {82,106,2,REQUIRED}, {1452,38,1,OPTIONAL},
    {4167,38,1,OPTIONAL}, {31,106,2,REQUIRED}, {7098,38,1,OPTIONAL}, {7706,106,2,OPTIONAL},
    {0,3,1,REQUIRED}, {876,3,1,OPTIONAL}, {0,0,1,REQUIRED}, {1260,0,1,REQUIRED}, {51,0,1,OPTIONAL},
    {716,0,1,OPTIONAL}, {0,22,1,REQUIRED}, {2,22,1,REQUIRED}, {7860,22,1,REQUIRED},
    {7865,22,1,OPTIONAL}, {31,22,1,REQUIRED}, {2540,22,1,REQUIRED}, {2546,22,1,OPTIONAL},
    {1143,22,1,OPTIONAL}, {7886,38,2,OPTIONAL}, {2550,22,3,OPTIONAL}, {82,22,3,OPTIONAL},
    {7897,23,4,OPTIONAL}, {7911,23,4,OPTIONAL}, {7917,23,4,OPTIONAL}, {7925,38,2,OPTIONAL},
    {7939,38,2,OPTIONAL}, {31,22,1,REQUIRED}, {7959,23,4,OPTIONAL}, {7338,23,4,OPTIONAL},
    {0,22,1,REQUIRED}, {353,22,1,REQUIRED}, {7860,22,1,REQUIRED}, {139,108,1,REQUIRED},
    {1915,12,2,REQUIRED}, {3842,22,3,REQUIRED}, {8058,108,1,OPTIONAL}, {31,22,3,REQUIRED},
    {0,22,1,REQUIRED}, {1260,22,1,REQUIRED}, {876,22,1,OPTIONAL}, {0,25,1,REQUIRED},
    {8130,25,1,REQUIRED}, {2,0,2,REQUIRED}, {0,106,1,REQUIRED}, {4510,106,2,REQUIRED},
    {82,106,2,REQUIRED}, {2540,22,1,REQUIRED}, {2546,22,1,OPTIONAL}, {1143,22,1,OPTIONAL},
    {233,109,2,OPTIONAL}, {242,109,2,OPTIONAL}, {8152,38,3,REQUIRED}, {8162,38,3,REQUIRED},
    {4147,22,1,OPTIONAL}, {4157,22,1,OPTIONAL}, {4167,6,0,OPTIONAL}, {7114,22,1,OPTIONAL},
    {8184,22,1,OPTIONAL}, {8194,23,4,OPTIONAL}, {8202,23,4,OPTIONAL}, {8210,22,1,OPTIONAL},
    {8224,22,1,OPTIONAL}, {8238,38,3,OPTIONAL}, {31,22,1,REQUIRED}, {253,109,2,OPTIONAL},
    {265,109,2,OPTIONAL}, {7506,22,1,OPTIONAL}, {3465,22,1,REQUIRED}, {7917,23,2,REQUIRED},
    {8453,23,2,REQUIRED}, {3475,22,1,OPTIONAL}, {2550,22,1,REQUIRED}, {82,22,1,OPTIONAL},
    {25,22,1,REQUIRED}, {4167,6,2,REQUIRED}, {4147,22,1,REQUIRED}, {4157,22,1,REQUIRED},
    {49,22,1,REQUIRED}, {51,47,2,REQUIRED}, {8548,22,1,REQUIRED}, {49,37,1,REQUIRED},
    {51,37,2,REQUIRED}, {3467,106,3,REQUIRED}, {3477,106,3,REQUIRED}, {2740,37,1,OPTIONAL},
    {2753,37,2,OPTIONAL}, {876,106,3,OPTIONAL}, {2,106,3,REQUIRED}, {49,22,1,REQUIRED},
    {51,47,2,REQUIRED}, {3842,22,1,REQUIRED}, {8058,110,3,OPTIONAL}, {8600,38,4,OPTIONAL},
    {876,22,1,OPTIONAL}, {25,22,1,REQUIRED}, {8650,22,1,REQUIRED}, {8663,22,1,REQUIRED},
    {8683,22,1,OPTIONAL}, {8700,22,1,REQUIRED}, {8720,22,1,OPTIONAL}, {8737,22,1,OPTIONAL},
    {8757,22,1,OPTIONAL}, {2540,22,1,REQUIRED}, {2546,22,1,OPTIONAL}, {1143,22,1,OPTIONAL},
    {876,22,1,OPTIONAL}, {8894,38,2,OPTIONAL}, {7114,22,1,OPTIONAL}, {233,22,1,OPTIONAL},
    {242,22,1,OPTIONAL}, {7129,38,2,OPTIONAL}, {7485,38,2,OPTIONAL}, {31,22,1,REQUIRED},
    {253,22,1,OPTIONAL}, {265,22,1,OPTIONAL}, {7503,22,3,OPTIONAL}, {0,111,1,REQUIRED},
    {2,112,2,REQUIRED}, {1273,37,1,REQUIRED}, {1303,37,1,REQUIRED}, {25,37,1,REQUIRED},
    {869,37,2,REQUIRED}, {876,106,3,REQUIRED}, {8972,106,3,REQUIRED}, {8984,106,3,REQUIRED},
    {7098,38,4,OPTIONAL}, {8997,37,1,OPTIONAL}, {9014,37,2,OPTIONAL}, {7109,106,3,OPTIONAL},
    {31,106,3,REQUIRED}, {7150,106,3,OPTIONAL}, {7632,38,1,REQUIRED}, {7642,38,1,OPTIONAL},
    {9043,37,2,REQUIRED}, {9064,37,2,REQUIRED}, {7688,37,2,OPTIONAL}, {9089,37,2,REQUIRED},
    {9101,37,2,REQUIRED}, {1452,38,1,OPTIONAL}, {9112,23,3,REQUIRED}, {9133,23,3,REQUIRED},
    {9158,23,3,OPTIONAL}, {9182,23,3,REQUIRED}, {9194,23,3,REQUIRED}, {9205,37,2,REQUIRED},
    {9231,37,2,REQUIRED}, {9261,37,2,OPTIONAL}, {9290,37,2,REQUIRED}, {9307,37,2,REQUIRED},
    {9323,23,3,REQUIRED}, {9337,38,1,REQUIRED}, {49,37,1,REQUIRED}, {3467,23,2,REQUIRED},
    {2740,37,1,REQUIRED}, {51,37,3,REQUIRED}, {3477,23,2,REQUIRED}, {2753,37,3,REQUIRED},
    {53,38,4,OPTIONAL}, {1608,23,2,OPTIONAL}, {1616,37,5,OPTIONAL}, {2,113,6,REQUIRED},
    {49,37,1,REQUIRED}, {9383,23,0,REQUIRED}, {9391,37,1,OPTIONAL}, {51,37,1,REQUIRED},
    {9404,23,0,REQUIRED}, {9412,37,1,OPTIONAL}, {9425,23,0,REQUIRED}, {9433,37,1,OPTIONAL},
    {53,37,1,REQUIRED}, {0,37,1,REQUIRED}, {1513,23,0,REQUIRED}, {1277,37,1,OPTIONAL},
    {1608,23,0,REQUIRED}, {1616,37,1,OPTIONAL}, {2,37,1,REQUIRED}, {9476,23,1,REQUIRED},
    {9484,37,2,REQUIRED}, {1072,113,0,VARIADIC}, {2,37,2,REQUIRED}, {0,37,1,REQUIRED},
    {1513,23,0,REQUIRED}, {1277,37,1,REQUIRED}, {1608,23,0,REQUIRED}, {1616,37,1,REQUIRED},
    {0,37,1,REQUIRED}, {9536,23,0,REQUIRED}, {9544,37,1,OPTIONAL}, {9476,23,0,REQUIRED},
    {9484,37,1,OPTIONAL}, {0,37,1,REQUIRED}, {9536,23,0,REQUIRED}, {1277,37,1,OPTIONAL},
    {1608,23,0,REQUIRED}, {1616,37,1,REQUIRED}, {1053,7,1,REQUIRED}, {0,37,2,REQUIRED},
    {1513,23,3,REQUIRED}, {1277,37,2,REQUIRED}, {2,37,2,REQUIRED}, {1608,23,3,REQUIRED},
    {1616,37,2,REQUIRED}, {9621,23,3,REQUIRED}, {9629,37,2,REQUIRED}, {716,37,2,REQUIRED},
    {25,22,1,REQUIRED}, {8650,22,1,REQUIRED}, {8663,114,2,REQUIRED}, {9655,115,3,OPTIONAL},
    {8683,22,1,OPTIONAL}, {8700,114,2,REQUIRED}, {9666,115,3,OPTIONAL}, {8720,22,1,OPTIONAL},
    {8737,114,2,OPTIONAL}, {9677,115,3,OPTIONAL}, {8757,22,1,OPTIONAL}, {9688,114,2,OPTIONAL},
    {9704,114,2,OPTIONAL}, {9720,114,2,OPTIONAL}, {9736,22,1,OPTIONAL}, {9751,23,4,OPTIONAL},
    {9768,23,4,OPTIONAL}, {9785,23,4,OPTIONAL}, {9799,23,4,OPTIONAL}, {9813,115,3,OPTIONAL},
    {9833,115,3,OPTIONAL}, {1273,106,1,REQUIRED}, {1608,106,1,REQUIRED}, {1616,116,2,OPTIONAL},
    {1303,116,2,REQUIRED}, {0,106,1,REQUIRED}, {4510,106,2,REQUIRED}, {82,106,2,REQUIRED},
    {7258,106,1,REQUIRED}, {876,106,1,OPTIONAL}, {2,106,1,REQUIRED}, {9974,106,1,OPTIONAL},
    {25,22,1,REQUIRED}, {7258,22,1,REQUIRED}, {4510,22,1,REQUIRED}, {82,22,1,OPTIONAL},
    {876,22,1,OPTIONAL}, {31,22,1,REQUIRED}, {542,23,2,OPTIONAL}, {4710,23,2,OPTIONAL},
    {9990,22,1,OPTIONAL}, {25,22,1,REQUIRED}, {7258,22,1,REQUIRED}, {4510,22,1,REQUIRED},
    {876,22,1,OPTIONAL}, {2540,22,1,REQUIRED}, {2546,22,1,OPTIONAL}, {1143,22,1,OPTIONAL},
    {233,22,1,REQUIRED}, {242,22,1,REQUIRED}, {10066,38,2,REQUIRED}, {10084,38,2,REQUIRED},
    {8162,38,2,REQUIRED}, {10102,38,2,REQUIRED}, {4147,22,1,OPTIONAL}, {4157,22,1,OPTIONAL},
    {31,22,1,REQUIRED}, {253,22,1,REQUIRED}, {265,22,1,REQUIRED}, {2,91,1,REQUIRED},
    {0,8,1,REQUIRED}, {1737,6,0,OPTIONAL}, {2,8,1,REQUIRED}
};

static const attribute attributes[] = {
    {5,7,0,4}, {55,2,0,4}, {62,2,0,60}, {5,7,0,4}, {55,2,0,4}, {62,2,0,60}, {76,1,0,4}, {82,1,0,4},
    {110,2,0,60}, {55,2,0,60}, {154,2,0,152}, {55,2,0,60}, {154,2,0,152}, {170,2,0,60},
    {296,2,0,60}, {306,2,0,4}, {319,2,0,4}, {331,2,0,60}, {353,1,0,4}, {359,1,0,4}, {367,2,0,4},
    {296,2,0,60}, {306,2,0,4}, {415,2,0,412}, {319,2,0,4}, {331,2,0,60}, {432,2,0,412}, {353,1,0,4},
    {359,1,0,4}, {367,2,0,4}, {457,3,0,450}, {466,7,1,4}, {479,7,0,4}, {484,7,0,4}, {457,3,0,450},
    {504,2,0,60}, {466,7,1,4}, {479,7,0,4}, {484,7,0,4}, {457,3,0,450}, {522,2,0,60}, {504,2,0,60},
    {466,7,1,4}, {479,7,0,4}, {484,7,0,4}, {457,3,0,450}, {522,2,0,60}, {504,2,0,60}, {532,7,0,4},
    {466,7,1,4}, {479,7,0,4}, {484,7,0,4}, {5,7,1,4}, {572,1,0,4}, {580,2,0,60}, {588,1,0,4},
    {597,2,0,152}, {572,1,0,4}, {580,2,0,60}, {588,1,0,4}, {597,2,0,152}, {572,1,0,4}, {588,1,0,4},
    {597,2,0,152}, {572,1,0,4}, {588,1,0,4}, {572,1,0,4}, {588,1,0,4}, {670,2,0,60}, {684,2,0,4},
    {690,1,0,4}, {705,2,1,4}, {718,3,1,4}, {780,2,0,152}, {796,2,0,152}, {705,3,1,4}, {825,2,0,152},
    {705,2,1,4}, {837,3,0,834}, {825,2,0,152}, {705,2,1,4}, {825,2,0,152}, {837,3,0,834},
    {825,2,0,152}, {911,3,0,906}, {911,3,0,906}, {942,2,0,152}, {76,1,0,4}, {990,7,0,4}, {5,7,0,4},
    {1009,1,0,4}, {1013,1,0,4}, {1009,1,0,4}, {1013,1,0,4}, {532,7,0,4}, {479,7,0,4}, {484,7,0,4},
    {55,2,0,4}, {55,2,1,4}, {55,2,1,4}, {1115,2,0,60}, {1143,4,1,4}, {1158,4,0,4}, {1143,4,0,4},
    {1158,4,0,4}, {1143,4,0,4}, {1171,1,0,4}, {1183,6,0,4}, {1196,2,0,4}, {1206,7,0,4},
    {1217,3,0,4}, {1230,8,0,4}, {1143,4,0,4}, {457,3,0,450}, {532,7,0,4}, {1262,2,0,152},
    {466,7,0,4}, {479,7,0,4}, {484,7,0,4}, {457,3,0,450}, {532,7,0,4}, {1262,2,0,152}, {466,7,0,4},
    {1317,7,0,4}, {1332,7,0,4}, {479,7,0,4}, {484,7,0,4}, {1368,7,0,4}, {353,7,0,4}, {1380,2,0,60},
    {1390,2,0,60}, {55,2,0,152}, {1424,2,0,60}, {1432,2,0,60}, {1424,2,0,60}, {1432,2,0,60},
    {532,7,0,4}, {1262,2,0,152}, {466,7,0,4}, {1457,2,0,152}, {479,7,0,4}, {484,7,0,4},
    {1481,2,1,4}, {1481,2,1,4}, {1508,3,0,1504}, {55,2,0,152}, {55,2,0,152}, {1538,2,0,60},
    {55,2,0,152}, {1538,2,0,60}, {1549,2,0,60}, {1562,3,1,4}, {1549,2,0,152}, {972,7,1,4},
    {5,7,0,4}, {580,2,0,60}, {1594,1,0,4}, {580,2,0,60}, {1594,1,0,4}, {1594,1,0,4}, {690,2,0,4},
    {1690,3,1,4}, {76,1,0,4}, {5,7,0,4}, {684,2,0,4}, {1737,2,0,60}, {1791,6,0,4}, {1808,6,0,4},
    {1824,8,0,4}, {1836,1,0,4}, {718,3,0,1841}, {1848,2,0,4}, {1860,2,0,60}, {1791,6,0,4},
    {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4}, {718,3,0,1880}, {1848,2,0,4}, {1888,2,0,60},
    {1860,2,0,60}, {1791,6,0,4}, {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4}, {718,3,0,1880},
    {1848,2,0,4}, {1888,2,0,60}, {1791,6,0,4}, {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4},
    {718,3,0,1880}, {1848,2,0,4}, {1908,2,0,60}, {1888,2,0,60}, {55,2,0,60}, {1954,2,0,60},
    {1965,3,0,906}, {76,1,0,4}, {82,1,0,4}, {62,2,0,60}, {1988,2,0,60}, {1995,2,0,60}, {76,1,0,4},
    {82,1,0,4}, {1988,2,0,60}, {1995,2,0,60}, {2025,1,0,4}, {2025,2,0,2040}, {110,2,0,60},
    {1508,3,0,2079}, {2094,3,0,2088}, {110,2,0,60}, {1508,3,0,2118}, {2094,3,0,2088}, {572,1,0,4},
    {2125,2,1,4}, {572,1,0,4}, {2125,2,1,4}, {2155,2,0,152}, {1995,2,0,60}, {76,1,0,4}, {82,1,0,4},
    {780,2,0,152}, {796,2,0,152}, {76,1,0,4}, {82,1,0,4}, {5,7,0,4}, {55,2,0,412}, {2279,5,1,4},
    {2291,5,1,4}, {2331,3,0,2327}, {876,6,0,4}, {353,1,0,4}, {5,7,0,4}, {572,1,0,4}, {572,1,0,4},
    {2391,2,0,152}, {2407,2,0,152}, {76,1,0,4}, {82,1,0,4}, {876,1,0,4}, {100,2,1,4}, {1791,6,0,4},
    {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4}, {718,3,0,1880}, {1848,2,0,4}, {2455,2,0,60},
    {1860,2,0,60}, {1791,6,0,4}, {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4}, {718,3,0,1880},
    {1848,2,0,4}, {2455,2,0,60}, {1791,6,0,4}, {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4},
    {718,3,0,1880}, {1848,2,0,4}, {2455,2,0,60}, {1908,2,0,60}, {55,2,0,4}, {572,1,0,4},
    {2155,2,0,4}, {55,2,0,412}, {572,1,0,4}, {2155,2,0,152}, {2559,2,0,2556}, {306,2,1,4},
    {319,2,1,4}, {353,1,0,4}, {2582,3,0,2570}, {2559,2,0,2556}, {306,2,1,4}, {319,2,1,4},
    {353,1,0,4}, {2582,3,0,2570}, {2617,2,0,60}, {2700,5,1,4}, {55,2,0,412}, {2025,2,0,2040},
    {457,3,0,450}, {466,7,0,4}, {2025,1,0,4}, {479,7,0,4}, {484,7,0,4}, {457,3,0,450}, {466,7,1,4},
    {2025,2,0,2040}, {479,7,0,4}, {484,7,0,4}, {457,3,0,450}, {522,2,0,60}, {532,7,0,4},
    {466,7,1,4}, {2025,2,0,2040}, {479,7,0,4}, {484,7,0,4}, {457,3,0,450}, {466,7,1,4}, {479,7,0,4},
    {2807,2,0,60}, {484,7,0,4}, {457,3,0,450}, {522,2,0,60}, {532,7,0,4}, {466,7,1,4}, {479,7,0,4},
    {2807,2,0,60}, {484,7,0,4}, {2826,7,1,4}, {2839,1,0,4}, {466,7,1,4}, {479,7,0,4}, {484,7,0,4},
    {2876,2,0,4}, {2892,2,0,4}, {990,7,0,4}, {572,1,0,4}, {780,2,0,152}, {3021,2,0,60},
    {684,2,0,3034}, {3036,2,0,152}, {690,1,0,4}, {3076,2,0,4}, {3089,3,0,542}, {3212,2,0,60},
    {3279,13,0,4}, {55,2,0,412}, {3346,2,0,4}, {3351,2,0,4}, {3362,2,0,2040}, {3374,2,0,4},
    {1508,3,0,3385}, {3394,7,1,4}, {1143,1,0,4}, {1508,3,0,3385}, {479,7,1,4}, {1143,1,0,4},
    {1508,3,0,3385}, {55,2,0,152}, {825,2,0,152}, {55,2,0,152}, {1538,2,0,60}, {1549,2,0,60},
    {825,2,0,152}, {55,2,0,152}, {1538,2,0,60}, {1549,2,0,60}, {3514,2,0,60}, {825,2,0,152},
    {1791,6,0,4}, {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4}, {718,3,0,1880}, {1848,2,0,4},
    {1860,2,0,60}, {1791,6,0,4}, {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4}, {718,3,0,1880},
    {1848,2,0,4}, {1791,6,0,4}, {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4}, {718,3,0,1880},
    {1848,2,0,4}, {1908,2,0,60}, {684,2,0,152}, {542,1,0,4}, {353,1,0,4}, {690,1,0,4}, {972,7,1,4},
    {684,2,0,4}, {542,1,0,4}, {353,1,0,4}, {690,1,0,4}, {684,2,0,152}, {3575,1,0,4}, {3580,1,0,4},
    {690,1,0,4}, {972,7,1,4}, {684,2,0,4}, {3575,1,0,4}, {3580,1,0,4}, {690,1,0,4}, {2155,2,0,152},
    {990,7,0,4}, {154,2,0,152}, {154,2,0,152}, {3660,2,0,60}, {3787,3,0,4}, {5,7,0,4}, {972,7,0,4},
    {3832,2,0,60}, {1508,3,0,3849}, {3885,3,0,3874}, {3916,1,0,4}, {3930,2,0,60}, {3946,1,0,4},
    {1508,3,0,3849}, {3985,3,0,3966}, {3998,2,0,60}, {990,7,0,4}, {3885,3,0,3874}, {3916,1,0,4},
    {3930,2,0,60}, {3946,1,0,4}, {4016,3,0,4008}, {1508,3,0,3849}, {3985,3,0,3966}, {4041,2,0,152},
    {4052,2,0,60}, {1508,3,0,4092}, {4096,2,0,152}, {4110,2,0,152}, {4123,2,0,60}, {2839,1,0,4},
    {3885,3,0,3874}, {1508,3,0,4092}, {4096,2,0,152}, {4110,2,0,152}, {4123,2,0,60}, {2839,1,0,4},
    {4180,2,0,60}, {4192,2,0,4}, {4202,2,0,60}, {1432,2,0,152}, {353,1,0,4}, {2700,5,1,4},
    {4358,7,0,4}, {4369,2,1,4}, {2700,5,1,4}, {4369,2,1,4}, {4390,7,0,4}, {4406,7,0,4},
    {4428,7,0,4}, {4445,7,0,4}, {55,2,0,60}, {3089,3,0,906}, {3089,3,0,906}, {76,1,0,4}, {5,7,0,4},
    {4510,1,0,4}, {76,1,0,4}, {4510,1,0,4}, {684,2,0,4}, {4680,2,0,4}, {3616,2,0,60}, {876,1,0,4},
    {4684,1,0,4}, {990,7,0,4}, {1658,7,1,4}, {1651,7,1,4}, {55,2,0,4}, {4856,7,0,4}, {55,2,0,60},
    {4856,7,0,4}, {55,2,0,60}, {4879,2,0,4}, {4947,3,0,4942}, {4966,2,0,60}, {4984,3,0,4},
    {4991,8,0,4}, {5018,3,0,4}, {5028,2,0,4}, {55,2,0,5129}, {1508,3,0,2118}, {5146,2,1,4},
    {5162,2,1,4}, {5177,2,1,4}, {1508,3,1,4}, {5193,7,1,4}, {5206,7,1,4}, {5220,7,0,4},
    {5232,8,0,4}, {2166,6,0,4}, {55,2,0,412}, {1737,2,1,4}, {55,2,0,412}, {5308,2,0,152},
    {5316,2,0,152}, {5334,7,0,4}, {5349,2,0,152}, {55,2,0,4}, {5316,2,0,152}, {55,2,0,412},
    {3346,2,0,4}, {3351,2,0,4}, {3374,2,0,4}, {990,7,1,4}, {5423,1,1,4}, {1508,3,0,3849},
    {5436,1,1,4}, {1508,3,0,3849}, {3842,6,1,4}, {5500,1,0,4}, {5529,3,0,5520}, {5543,3,0,5537},
    {5552,2,0,152}, {5568,7,0,4}, {5580,8,0,4}, {5593,2,0,412}, {5615,3,0,5607}, {5645,7,0,4},
    {5662,8,0,4}, {5695,7,0,4}, {5729,6,0,4}, {5750,7,0,4}, {5771,1,0,4}, {5792,2,0,60},
    {5821,8,0,4}, {5593,2,0,412}, {5615,3,0,5607}, {5850,1,0,4}, {5593,2,0,412}, {5615,3,0,5607},
    {5864,6,0,4}, {5876,7,0,4}, {5888,8,0,4}, {5901,6,0,4}, {5915,7,0,4}, {5929,8,0,4},
    {5850,1,0,4}, {5593,2,0,412}, {5615,3,0,5607}, {5944,4,0,4}, {5864,6,0,4}, {5876,7,0,4},
    {5888,8,0,4}, {5959,4,0,4}, {5901,6,0,4}, {5915,7,0,4}, {5929,8,0,4}, {5971,4,0,4},
    {5985,7,0,4}, {6002,8,0,4}, {6022,6,1,4}, {6035,6,0,4}, {6046,2,0,60}, {6058,3,0,4942},
    {6022,6,0,4}, {6035,6,0,4}, {6058,3,0,4942}, {6090,2,0,152}, {6118,3,0,6114}, {5568,7,0,4},
    {5580,8,0,4}, {2088,2,0,152}, {5985,7,0,4}, {6002,8,0,4}, {6022,6,0,4}, {6148,6,0,4},
    {6169,3,0,6162}, {6058,3,0,4942}, {6181,6,0,4}, {6188,6,0,4}, {6195,6,0,4}, {6199,6,0,4},
    {6215,7,0,4}, {6022,6,0,4}, {6148,6,0,4}, {6169,3,0,6162}, {6247,2,0,60}, {6258,2,0,60},
    {6058,3,0,4942}, {6195,6,0,4}, {6199,6,0,4}, {1445,6,0,4}, {353,6,0,4}, {6288,2,0,152},
    {6307,7,1,4}, {6322,4,1,4}, {6335,4,0,4}, {6353,2,0,4}, {6363,7,1,4}, {6380,7,1,4},
    {6399,7,1,4}, {6416,4,0,4}, {6431,7,0,4}, {6463,4,1,4}, {6475,4,1,4}, {6488,7,1,4},
    {6504,7,1,4}, {6058,2,0,60}, {6522,7,1,4}, {6546,6,0,4}, {6558,7,0,4}, {6568,7,0,4},
    {6582,7,0,4}, {6596,6,0,4}, {6610,7,0,4}, {6002,8,0,4}, {6380,7,0,4}, {6399,7,0,4},
    {6416,6,0,4}, {6431,7,0,4}, {6463,8,0,4}, {6629,7,0,4}, {6643,7,0,4}, {6504,7,0,4},
    {6657,6,0,4}, {6058,3,0,4942}, {6546,6,0,4}, {6693,4,0,4}, {6558,7,0,4}, {6568,7,0,4},
    {6582,7,0,4}, {6596,6,0,4}, {6715,4,0,4}, {6610,7,0,4}, {6002,8,0,4}, {6380,7,0,4},
    {6399,7,0,4}, {6416,6,0,4}, {6739,4,0,4}, {6431,7,0,4}, {6463,8,0,4}, {6629,7,0,4},
    {6643,7,0,4}, {6504,7,0,4}, {6657,6,0,4}, {6764,4,0,4}, {6058,3,0,4942}, {6288,3,0,6787},
    {6546,6,0,4}, {6353,2,0,4}, {6380,7,0,4}, {6399,7,0,4}, {6416,6,0,4}, {6431,7,0,4},
    {6463,8,0,4}, {6629,7,0,4}, {6643,7,0,4}, {6504,7,0,4}, {6657,6,0,4}, {6058,3,0,4942},
    {6791,7,0,4}, {6802,7,0,4}, {6817,7,0,4}, {6832,6,0,4}, {6288,3,0,6787}, {6546,6,0,4},
    {6693,4,0,4}, {6353,2,0,4}, {6380,7,0,4}, {6399,7,0,4}, {6416,6,0,4}, {6739,4,0,4},
    {6431,7,0,4}, {6463,8,0,4}, {6629,7,0,4}, {6643,7,0,4}, {6504,7,0,4}, {6657,6,0,4},
    {6764,4,0,4}, {6058,3,0,4942}, {6791,7,0,4}, {6802,7,0,4}, {6817,7,0,4}, {6832,6,0,4},
    {6869,4,0,4}, {6610,7,0,4}, {6002,8,0,4}, {6901,5,0,4}, {353,1,0,4}, {6910,5,0,4}, {367,2,0,4},
    {6952,1,0,4}, {572,1,0,4}, {6965,1,0,4}, {76,1,0,4}, {82,1,0,4}, {572,1,0,4}, {6965,1,0,4},
    {7015,1,0,4}, {7050,8,1,4}, {1303,3,1,4}, {7053,8,0,4}, {76,1,1,4}, {82,1,1,4}, {1508,3,1,4},
    {6965,1,1,4}, {7090,3,1,4}, {1390,2,0,4}, {7158,2,0,4}, {7168,1,0,4}, {4192,2,1,4},
    {7186,2,0,4}, {7212,7,0,4}, {4202,2,0,4}, {353,1,0,4}, {7229,2,0,4}, {55,2,0,4}, {7280,2,1,4},
    {7325,3,0,4}, {911,3,0,4}, {7351,2,0,4}, {942,2,0,4}, {7365,2,0,4}, {7386,2,0,4}, {7401,2,0,4},
    {7406,2,0,4}, {7426,2,0,4}, {7439,2,0,4}, {7461,2,0,4}, {7168,1,0,4}, {4192,2,1,4},
    {7506,2,0,4}, {7186,2,0,4}, {353,1,0,4}, {1791,6,0,4}, {1808,6,0,4}, {1824,8,0,4}, {1836,1,0,4},
    {718,3,0,4}, {1848,2,0,4}, {2455,2,0,4}, {572,1,0,4}, {7720,2,0,4}, {911,3,0,4}, {7769,6,0,4},
    {457,3,0,4}, {532,7,0,4}, {1262,2,0,4}, {466,7,0,4}, {479,7,0,4}, {484,7,0,4}, {911,3,0,4},
    {1791,1,0,4}, {1808,1,0,4}, {7797,1,0,4}, {76,1,0,4}, {82,1,0,4}, {1988,2,0,4}, {1995,2,0,4},
    {76,1,0,4}, {1988,2,0,4}, {1995,2,0,4}, {7824,2,0,4}, {7836,2,0,4}, {7971,3,0,4}, {2559,2,0,4},
    {7987,3,0,4}, {8003,1,0,4}, {8020,2,0,4}, {353,1,0,4}, {7439,2,0,4}, {2582,3,0,4}, {911,3,0,4},
    {572,1,0,4}, {3346,2,0,4}, {1538,2,0,4}, {8070,2,0,4}, {8082,2,0,4}, {110,2,0,4}, {1508,3,0,4},
    {2094,3,0,4}, {911,2,1,4}, {7351,2,0,4}, {572,1,0,4}, {8135,2,1,4}, {8252,2,0,4}, {7158,2,0,4},
    {8259,1,0,4}, {8274,3,0,4}, {8287,2,0,4}, {306,2,1,4}, {8306,2,0,4}, {4192,2,1,4}, {8324,1,0,4},
    {8339,1,0,4}, {8355,2,0,4}, {8365,2,0,4}, {353,1,0,4}, {8384,2,0,4}, {8405,2,0,4}, {359,1,0,4},
    {8420,3,0,4}, {2559,2,0,4}, {306,2,1,4}, {319,2,1,4}, {353,1,0,4}, {7461,2,0,4}, {2582,3,0,4},
    {4180,2,0,4}, {8485,2,0,4}, {8504,2,0,4}, {8517,7,1,4}, {4192,2,0,4}, {4202,2,0,4}, {353,1,0,4},
    {219,2,1,4}, {8555,2,1,4}, {1538,2,1,4}, {8557,2,1,4}, {670,2,0,4}, {1995,2,0,4}, {219,2,1,4},
    {8555,2,1,4}, {8606,2,0,4}, {3346,2,0,4}, {1538,2,1,4}, {8621,2,0,4}, {1791,1,0,4},
    {1808,1,0,4}, {8774,3,0,4}, {1737,2,0,4}, {8790,2,0,4}, {8816,2,0,4}, {8830,1,0,4},
    {8843,2,0,4}, {8873,2,0,4}, {7168,1,0,4}, {4192,2,1,4}, {353,1,0,4}, {7229,2,0,4}, {8930,2,0,4},
    {690,2,0,4}, {457,3,0,4}, {532,7,0,4}, {1262,2,0,4}, {466,7,0,4}, {479,7,0,4}, {484,7,0,4},
    {457,3,0,4}, {522,2,0,4}, {532,7,0,4}, {466,7,1,4}, {479,7,0,4}, {484,7,0,4}, {7158,2,0,4},
    {7168,1,0,4}, {4192,2,1,4}, {7186,2,0,4}, {353,1,0,4}, {7229,2,0,4}, {76,1,0,4}, {1988,2,0,4},
    {1995,2,0,4}, {457,3,0,4}, {522,2,0,4}, {7351,2,0,4}, {504,2,0,4}, {466,7,1,4}, {479,7,0,4},
    {484,7,0,4}, {457,3,0,4}, {7351,2,0,4}, {532,7,0,4}, {1262,2,0,4}, {466,7,0,4}, {479,7,0,4},
    {484,7,0,4}, {7351,2,0,4}, {55,2,0,4}, {9600,2,1,4}, {8606,2,0,4}, {1791,1,0,4}, {1808,1,0,4},
    {8774,3,0,4}, {1538,2,0,4}, {9853,2,0,4}, {9872,2,0,4}, {9895,2,0,4}, {9918,2,0,4},
    {1737,2,0,4}, {8790,2,0,4}, {8557,3,0,4}, {8816,2,0,4}, {8830,1,0,4}, {8843,2,0,4},
    {8873,2,0,4}, {9941,2,0,4}, {4180,2,0,4}, {8485,2,0,4}, {4192,2,0,4}, {4202,2,0,4}, {353,1,0,4},
    {7158,2,0,4}, {306,2,1,4}, {4192,2,1,4}, {8365,2,0,4}, {353,1,0,4}, {10129,2,1,4},
    {10163,2,1,4}, {10168,2,1,4}, {10179,3,1,4}, {10189,8,0,4}, {10200,3,0,4}, {5349,2,0,4}
};

static const pl_schema schemas[] = {
    {4,21,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Abs */
    {4,21,6,STANDARD,{2,1,1},{3,1,1},1,0}, /* Abs */
    {4,21,13,STANDARD,{4,1,1},{5,1,1},1,0}, /* Abs */
    {4,38,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Acos */
    {4,38,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Acos */
    {4,43,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Acosh */
    {4,43,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Acosh */
    {4,72,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Add */
    {4,72,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Add */
    {4,72,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Add */
    {4,72,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Add */
    {4,72,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Add */
    {4,87,1,EXTENSION,{0,1,1},{1,1,1},6,2}, /* Affine */
    {4,124,20,STANDARD,{22,2,2},{24,1,1},8,1}, /* AffineGrid */
    {4,135,1,STANDARD,{25,2,2},{27,1,1},4,2}, /* And */
    {4,135,7,STANDARD,{25,2,2},{27,1,1},1,0}, /* And */
    {4,163,1,STANDARD,{28,1,1},{29,1,1},9,2}, /* ArgMax */
    {4,163,11,STANDARD,{28,1,1},{29,1,1},9,2}, /* ArgMax */
    {4,163,12,STANDARD,{28,1,1},{29,1,1},11,3}, /* ArgMax */
    {4,163,13,STANDARD,{30,1,1},{29,1,1},11,3}, /* ArgMax */
    {4,188,1,STANDARD,{28,1,1},{29,1,1},9,2}, /* ArgMin */
    {4,188,11,STANDARD,{28,1,1},{29,1,1},9,2}, /* ArgMin */
    {4,188,12,STANDARD,{28,1,1},{29,1,1},11,3}, /* ArgMin */
    {4,188,13,STANDARD,{30,1,1},{29,1,1},11,3}, /* ArgMin */
    {4,195,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Asin */
    {4,195,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Asin */
    {4,200,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Asinh */
    {4,200,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Asinh */
    {4,206,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Atan */
    {4,206,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Atan */
    {4,211,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Atanh */
    {4,211,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Atanh */
    {4,385,23,STANDARD,{31,6,3},{37,4,1},14,7}, /* Attention */
    {4,385,24,STANDARD,{41,7,3},{37,4,1},14,7}, /* Attention */
    {4,385,25,STANDARD,{41,7,3},{37,4,1},21,9}, /* Attention */
    {4,492,1,STANDARD,{0,1,1},{1,1,1},30,4}, /* AveragePool */
    {4,492,7,STANDARD,{0,1,1},{1,1,1},34,5}, /* AveragePool */
    {4,492,10,STANDARD,{0,1,1},{1,1,1},39,6}, /* AveragePool */
    {4,492,11,STANDARD,{0,1,1},{1,1,1},39,6}, /* AveragePool */
    {4,492,19,STANDARD,{0,1,1},{1,1,1},45,7}, /* AveragePool */
    {4,492,22,STANDARD,{48,1,1},{49,1,1},45,7}, /* AveragePool */
    {4,605,1,STANDARD,{50,5,5},{55,5,1},52,5}, /* BatchNormalization */
    {4,605,6,STANDARD,{50,5,5},{55,5,1},57,4}, /* BatchNormalization */
    {4,605,7,STANDARD,{50,5,5},{55,5,1},61,3}, /* BatchNormalization */
    {4,605,9,STANDARD,{50,5,5},{55,5,1},64,2}, /* BatchNormalization */
    {4,605,14,STANDARD,{60,5,5},{65,3,1},66,3}, /* BatchNormalization */
    {4,605,15,STANDARD,{68,5,5},{73,3,1},66,3}, /* BatchNormalization */
    {4,695,15,STANDARD,{6,1,1},{76,1,1},69,2}, /* Bernoulli */
    {4,695,22,STANDARD,{8,1,1},{76,1,1},69,2}, /* Bernoulli */
    {4,708,26,STANDARD,{77,1,1},{78,1,1},71,1}, /* BitCast */
    {4,728,11,STANDARD,{79,2,2},{81,1,1},72,1}, /* BitShift */
    {4,728,28,STANDARD,{82,2,2},{84,1,1},72,1}, /* BitShift */
    {4,737,18,STANDARD,{85,2,2},{87,1,1},1,0}, /* BitwiseAnd */
    {4,748,18,STANDARD,{88,1,1},{89,1,1},1,0}, /* BitwiseNot */
    {4,759,18,STANDARD,{85,2,2},{87,1,1},1,0}, /* BitwiseOr */
    {4,769,18,STANDARD,{85,2,2},{87,1,1},1,0}, /* BitwiseXor */
    {4,805,17,STANDARD,{90,1,1},{91,1,1},73,2}, /* BlackmanWindow */
    {4,820,1,STANDARD,{92,1,1},{93,1,1},75,1}, /* Cast */
    {4,820,6,STANDARD,{92,1,1},{93,1,1},71,1}, /* Cast */
    {4,820,9,STANDARD,{94,1,1},{95,1,1},71,1}, /* Cast */
    {4,820,13,STANDARD,{96,1,1},{97,1,1},71,1}, /* Cast */
    {4,820,19,STANDARD,{98,1,1},{99,1,1},76,2}, /* Cast */
    {4,820,21,STANDARD,{100,1,1},{101,1,1},76,2}, /* Cast */
    {4,820,23,STANDARD,{102,1,1},{103,1,1},76,2}, /* Cast */
    {4,820,24,STANDARD,{104,1,1},{105,1,1},78,3}, /* Cast */
    {4,820,25,STANDARD,{106,1,1},{107,1,1},78,3}, /* Cast */
    {4,820,28,STANDARD,{108,1,1},{109,1,1},78,3}, /* Cast */
    {4,860,15,STANDARD,{110,2,2},{97,1,1},1,0}, /* CastLike */
    {4,860,19,STANDARD,{112,2,2},{99,1,1},81,1}, /* CastLike */
    {4,860,21,STANDARD,{114,2,2},{101,1,1},81,1}, /* CastLike */
    {4,860,23,STANDARD,{116,2,2},{103,1,1},81,1}, /* CastLike */
    {4,860,24,STANDARD,{118,2,2},{105,1,1},82,2}, /* CastLike */
    {4,860,25,STANDARD,{120,2,2},{107,1,1},82,2}, /* CastLike */
    {4,922,27,STANDARD,{122,4,2},{126,2,2},84,1}, /* CausalConvWithState */
    {4,922,29,STANDARD,{122,4,2},{126,2,2},85,2}, /* CausalConvWithState */
    {4,951,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Ceil */
    {4,951,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Ceil */
    {4,951,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Ceil */
    {4,956,12,STANDARD,{128,1,1},{129,1,1},87,1}, /* Celu */
    {4,956,28,STANDARD,{48,1,1},{49,1,1},87,1}, /* Celu */
    {4,995,18,STANDARD,{130,2,2},{132,1,1},88,1}, /* CenterCropPad */
    {4,1017,1,STANDARD,{6,1,1},{7,1,1},89,3}, /* Clip */
    {4,1017,6,STANDARD,{6,1,1},{7,1,1},92,2}, /* Clip */
    {4,1017,11,STANDARD,{133,3,1},{7,1,1},1,0}, /* Clip */
    {4,1017,12,STANDARD,{136,3,1},{139,1,1},1,0}, /* Clip */
    {4,1017,13,STANDARD,{140,3,1},{143,1,1},1,0}, /* Clip */
    {4,1046,18,STANDARD,{144,3,3},{147,1,1},94,3}, /* Col2Im */
    {4,1063,9,STANDARD,{148,2,2},{150,1,1},97,1}, /* Compress */
    {4,1063,11,STANDARD,{148,2,2},{150,1,1},97,1}, /* Compress */
    {4,1063,28,STANDARD,{151,2,2},{147,1,1},97,1}, /* Compress */
    {4,1093,1,STANDARD,{153,1,1},{154,1,1},97,1}, /* Concat */
    {4,1093,4,STANDARD,{155,1,1},{156,1,1},98,1}, /* Concat */
    {4,1093,11,STANDARD,{155,1,1},{156,1,1},98,1}, /* Concat */
    {4,1093,13,STANDARD,{157,1,1},{158,1,1},98,1}, /* Concat */
    {4,1124,11,STANDARD,{159,1,1},{160,1,1},99,2}, /* ConcatFromSequence */
    {4,1149,1,STANDARD,{161,0,0},{7,1,1},101,1}, /* Constant */
    {4,1149,9,STANDARD,{161,0,0},{150,1,1},101,1}, /* Constant */
    {4,1149,11,STANDARD,{161,0,0},{150,1,1},102,2}, /* Constant */
    {4,1149,12,STANDARD,{161,0,0},{150,1,1},104,8}, /* Constant */
    {4,1149,13,STANDARD,{161,0,0},{147,1,1},104,8}, /* Constant */
    {4,1149,19,STANDARD,{161,0,0},{161,1,1},104,8}, /* Constant */
    {4,1149,21,STANDARD,{161,0,0},{162,1,1},104,8}, /* Constant */
    {4,1149,23,STANDARD,{161,0,0},{163,1,1},104,8}, /* Constant */
    {4,1149,24,STANDARD,{161,0,0},{164,1,1},104,8}, /* Constant */
    {4,1149,25,STANDARD,{161,0,0},{165,1,1},104,8}, /* Constant */
    {4,1244,9,STANDARD,{166,1,1},{93,1,1},112,1}, /* ConstantOfShape */
    {4,1244,20,STANDARD,{166,1,1},{167,1,1},112,1}, /* ConstantOfShape */
    {4,1244,21,STANDARD,{166,1,1},{168,1,1},112,1}, /* ConstantOfShape */
    {4,1244,23,STANDARD,{166,1,1},{169,1,1},112,1}, /* ConstantOfShape */
    {4,1244,24,STANDARD,{166,1,1},{170,1,1},112,1}, /* ConstantOfShape */
    {4,1244,25,STANDARD,{166,1,1},{171,1,1},112,1}, /* ConstantOfShape */
    {4,1268,1,STANDARD,{172,3,2},{1,1,1},113,6}, /* Conv */
    {4,1268,11,STANDARD,{172,3,2},{1,1,1},113,6}, /* Conv */
    {4,1268,22,STANDARD,{175,3,2},{49,1,1},113,6}, /* Conv */
    {4,1305,10,STANDARD,{178,4,2},{182,1,1},113,6}, /* ConvInteger */
    {4,1345,1,STANDARD,{172,3,2},{1,1,1},119,8}, /* ConvTranspose */
    {4,1345,11,STANDARD,{172,3,2},{1,1,1},119,8}, /* ConvTranspose */
    {4,1345,22,STANDARD,{175,3,2},{49,1,1},119,8}, /* ConvTranspose */
    {4,1359,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Cos */
    {4,1359,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Cos */
    {4,1363,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Cosh */
    {4,1363,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Cosh */
    {4,1375,1,EXTENSION,{6,1,1},{7,1,1},127,2}, /* Crop */
    {4,1398,26,STANDARD,{183,2,2},{185,1,1},129,2}, /* CumProd */
    {4,1406,11,STANDARD,{186,2,2},{188,1,1},129,2}, /* CumSum */
    {4,1406,14,STANDARD,{183,2,2},{185,1,1},129,2}, /* CumSum */
    {4,1441,17,STANDARD,{189,2,1},{9,1,1},131,3}, /* DFT */
    {4,1441,20,STANDARD,{191,3,1},{9,1,1},134,2}, /* DFT */
    {4,1470,19,STANDARD,{194,5,3},{1,1,1},136,6}, /* DeformConv */
    {4,1470,22,STANDARD,{199,5,3},{49,1,1},136,6}, /* DeformConv */
    {4,1491,1,STANDARD,{204,1,1},{150,1,1},142,1}, /* DepthToSpace */
    {4,1491,11,STANDARD,{204,1,1},{150,1,1},143,2}, /* DepthToSpace */
    {4,1491,13,STANDARD,{205,1,1},{147,1,1},143,2}, /* DepthToSpace */
    {4,1491,28,STANDARD,{205,1,1},{147,1,1},143,2}, /* DepthToSpace */
    {4,1521,10,STANDARD,{206,3,2},{209,1,1},1,0}, /* DequantizeLinear */
    {4,1521,13,STANDARD,{206,3,2},{209,1,1},145,1}, /* DequantizeLinear */
    {4,1521,19,STANDARD,{210,3,2},{213,1,1},145,1}, /* DequantizeLinear */
    {4,1521,21,STANDARD,{214,3,2},{213,1,1},146,2}, /* DequantizeLinear */
    {4,1521,23,STANDARD,{217,3,2},{220,1,1},148,3}, /* DequantizeLinear */
    {4,1521,24,STANDARD,{221,3,2},{220,1,1},148,3}, /* DequantizeLinear */
    {4,1521,25,STANDARD,{224,3,2},{220,1,1},148,3}, /* DequantizeLinear */
    {4,1521,28,STANDARD,{227,3,2},{220,1,1},148,3}, /* DequantizeLinear */
    {4,1569,29,STANDARD,{230,1,1},{231,1,1},151,3}, /* DequantizePacked */
    {4,1586,11,STANDARD,{0,1,1},{1,1,1},1,0}, /* Det */
    {4,1586,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Det */
    {4,1590,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Div */
    {4,1590,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Div */
    {4,1590,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Div */
    {4,1590,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Div */
    {4,1590,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Div */
    {4,1600,1,STANDARD,{232,1,1},{233,2,1},154,3}, /* Dropout */
    {4,1600,6,STANDARD,{232,1,1},{233,2,1},157,2}, /* Dropout */
    {4,1600,7,STANDARD,{232,1,1},{233,2,1},159,1}, /* Dropout */
    {4,1600,10,STANDARD,{232,1,1},{235,2,1},159,1}, /* Dropout */
    {4,1600,12,STANDARD,{237,3,1},{240,2,1},160,1}, /* Dropout */
    {4,1600,13,STANDARD,{242,3,1},{245,2,1},160,1}, /* Dropout */
    {4,1600,22,STANDARD,{247,3,1},{250,2,1},160,1}, /* Dropout */
    {4,1629,11,STANDARD,{252,1,1},{253,3,3},1,0}, /* DynamicQuantizeLinear */
    {4,1663,1,EXTENSION,{256,4,3},{150,1,1},1,0}, /* DynamicSlice */
    {4,1699,12,STANDARD,{260,1,1},{261,1,1},161,1}, /* Einsum */
    {4,1699,28,STANDARD,{262,1,1},{263,1,1},161,1}, /* Einsum */
    {4,1706,1,STANDARD,{0,1,1},{1,1,1},162,2}, /* Elu */
    {4,1706,6,STANDARD,{0,1,1},{1,1,1},87,1}, /* Elu */
    {4,1706,22,STANDARD,{48,1,1},{49,1,1},87,1}, /* Elu */
    {4,1710,1,STANDARD,{264,2,2},{27,1,1},4,2}, /* Equal */
    {4,1710,7,STANDARD,{264,2,2},{27,1,1},1,0}, /* Equal */
    {4,1710,11,STANDARD,{266,2,2},{27,1,1},1,0}, /* Equal */
    {4,1710,13,STANDARD,{268,2,2},{27,1,1},1,0}, /* Equal */
    {4,1710,19,STANDARD,{270,2,2},{27,1,1},1,0}, /* Equal */
    {4,1716,9,STANDARD,{272,1,1},{139,1,1},1,0}, /* Erf */
    {4,1716,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Erf */
    {4,1720,1,STANDARD,{6,1,1},{7,1,1},0,1}, /* Exp */
    {4,1720,6,STANDARD,{6,1,1},{7,1,1},1,0}, /* Exp */
    {4,1720,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Exp */
    {4,1724,8,STANDARD,{273,2,2},{150,1,1},1,0}, /* Expand */
    {4,1724,13,STANDARD,{275,2,2},{147,1,1},1,0}, /* Expand */
    {4,1731,29,STANDARD,{8,1,1},{9,1,1},1,0}, /* Expm1 */
    {4,1739,9,STANDARD,{92,1,1},{93,1,1},164,2}, /* EyeLike */
    {4,1739,22,STANDARD,{277,1,1},{76,1,1},164,2}, /* EyeLike */
    {4,1747,1,STANDARD,{6,1,1},{7,1,1},145,1}, /* Flatten */
    {4,1747,9,STANDARD,{204,1,1},{150,1,1},145,1}, /* Flatten */
    {4,1747,11,STANDARD,{204,1,1},{150,1,1},145,1}, /* Flatten */
    {4,1747,13,STANDARD,{205,1,1},{147,1,1},145,1}, /* Flatten */
    {4,1747,21,STANDARD,{278,1,1},{162,1,1},145,1}, /* Flatten */
    {4,1747,23,STANDARD,{279,1,1},{163,1,1},145,1}, /* Flatten */
    {4,1747,24,STANDARD,{280,1,1},{164,1,1},145,1}, /* Flatten */
    {4,1747,25,STANDARD,{281,1,1},{165,1,1},145,1}, /* Flatten */
    {4,1755,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Floor */
    {4,1755,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Floor */
    {4,1755,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Floor */
    {4,1876,1,STANDARD,{282,6,3},{288,2,2},166,7}, /* GRU */
    {4,1876,3,STANDARD,{282,6,3},{290,2,0},173,8}, /* GRU */
    {4,1876,7,STANDARD,{282,6,3},{290,2,0},181,7}, /* GRU */
    {4,1876,14,STANDARD,{282,6,3},{290,2,0},188,8}, /* GRU */
    {4,1876,22,STANDARD,{292,6,3},{298,2,0},188,8}, /* GRU */
    {4,1923,1,STANDARD,{300,2,2},{150,1,1},196,1}, /* Gather */
    {4,1923,11,STANDARD,{300,2,2},{150,1,1},196,1}, /* Gather */
    {4,1923,13,STANDARD,{302,2,2},{147,1,1},196,1}, /* Gather */
    {4,1930,11,STANDARD,{300,2,2},{150,1,1},196,1}, /* GatherElements */
    {4,1930,13,STANDARD,{302,2,2},{147,1,1},196,1}, /* GatherElements */
    {4,1945,11,STANDARD,{304,2,2},{150,1,1},1,0}, /* GatherND */
    {4,1945,12,STANDARD,{304,2,2},{150,1,1},197,1}, /* GatherND */
    {4,1945,13,STANDARD,{306,2,2},{147,1,1},197,1}, /* GatherND */
    {4,1945,29,STANDARD,{302,2,2},{147,1,1},197,1}, /* GatherND */
    {4,1977,29,STANDARD,{308,2,2},{49,1,1},198,1}, /* GeGLU */
    {4,1983,20,STANDARD,{48,1,1},{49,1,1},198,1}, /* Gelu */
    {4,2002,1,STANDARD,{310,3,3},{1,1,1},199,5}, /* Gemm */
    {4,2002,6,STANDARD,{310,3,3},{1,1,1},199,5}, /* Gemm */
    {4,2002,7,STANDARD,{310,3,3},{1,1,1},204,4}, /* Gemm */
    {4,2002,9,STANDARD,{313,3,3},{316,1,1},204,4}, /* Gemm */
    {4,2002,11,STANDARD,{317,3,2},{316,1,1},204,4}, /* Gemm */
    {4,2002,13,STANDARD,{320,3,2},{323,1,1},204,4}, /* Gemm */
    {4,2002,29,STANDARD,{320,3,2},{323,1,1},204,4}, /* Gemm */
    {4,2007,1,STANDARD,{0,1,1},{1,1,1},1,0}, /* GlobalAveragePool */
    {4,2007,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* GlobalAveragePool */
    {4,2027,1,STANDARD,{0,1,1},{1,1,1},208,1}, /* GlobalLpPool */
    {4,2027,2,STANDARD,{0,1,1},{1,1,1},209,1}, /* GlobalLpPool */
    {4,2027,22,STANDARD,{48,1,1},{49,1,1},209,1}, /* GlobalLpPool */
    {4,2042,1,STANDARD,{0,1,1},{1,1,1},1,0}, /* GlobalMaxPool */
    {4,2042,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* GlobalMaxPool */
    {4,2056,1,STANDARD,{10,2,2},{27,1,1},4,2}, /* Greater */
    {4,2056,7,STANDARD,{10,2,2},{27,1,1},1,0}, /* Greater */
    {4,2056,9,STANDARD,{324,2,2},{27,1,1},1,0}, /* Greater */
    {4,2056,13,STANDARD,{19,2,2},{27,1,1},1,0}, /* Greater */
    {4,2064,12,STANDARD,{324,2,2},{27,1,1},1,0}, /* GreaterOrEqual */
    {4,2064,16,STANDARD,{19,2,2},{27,1,1},1,0}, /* GreaterOrEqual */
    {4,2107,16,STANDARD,{326,2,2},{328,1,1},210,3}, /* GridSample */
    {4,2107,20,STANDARD,{326,2,2},{328,1,1},213,3}, /* GridSample */
    {4,2107,22,STANDARD,{329,2,2},{331,1,1},213,3}, /* GridSample */
    {4,2136,18,DEPRECATED,{332,3,3},{49,1,1},216,2}, /* GroupNormalization */
    {4,2136,21,STANDARD,{332,3,3},{49,1,1},218,3}, /* GroupNormalization */
    {4,2188,29,STANDARD,{335,4,3},{9,1,1},221,1}, /* GroupedMatMul */
    {4,2202,17,STANDARD,{90,1,1},{91,1,1},73,2}, /* HammingWindow */
    {4,2202,29,STANDARD,{90,1,1},{91,1,1},222,4}, /* HammingWindow */
    {4,2216,17,STANDARD,{90,1,1},{91,1,1},73,2}, /* HannWindow */
    {4,2227,1,STANDARD,{0,1,1},{1,1,1},226,3}, /* HardSigmoid */
    {4,2227,6,STANDARD,{0,1,1},{1,1,1},6,2}, /* HardSigmoid */
    {4,2227,22,STANDARD,{48,1,1},{49,1,1},6,2}, /* HardSigmoid */
    {4,2239,14,STANDARD,{0,1,1},{1,1,1},1,0}, /* HardSwish */
    {4,2239,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* HardSwish */
    {4,2249,1,STANDARD,{6,1,1},{7,1,1},145,1}, /* Hardmax */
    {4,2249,11,STANDARD,{6,1,1},{7,1,1},145,1}, /* Hardmax */
    {4,2249,13,STANDARD,{8,1,1},{9,1,1},229,1}, /* Hardmax */
    {4,2257,1,STANDARD,{204,1,1},{150,1,1},1,0}, /* Identity */
    {4,2257,13,STANDARD,{205,1,1},{147,1,1},1,0}, /* Identity */
    {4,2257,14,STANDARD,{339,1,1},{340,1,1},1,0}, /* Identity */
    {4,2257,16,STANDARD,{341,1,1},{342,1,1},1,0}, /* Identity */
    {4,2257,19,STANDARD,{343,1,1},{344,1,1},1,0}, /* Identity */
    {4,2257,21,STANDARD,{345,1,1},{346,1,1},1,0}, /* Identity */
    {4,2257,23,STANDARD,{347,1,1},{348,1,1},1,0}, /* Identity */
    {4,2257,24,STANDARD,{349,1,1},{350,1,1},1,0}, /* Identity */
    {4,2257,25,STANDARD,{351,1,1},{352,1,1},1,0}, /* Identity */
    {4,2303,1,STANDARD,{353,1,1},{354,1,1},230,2}, /* If */
    {4,2303,11,STANDARD,{353,1,1},{354,1,1},230,2}, /* If */
    {4,2303,13,STANDARD,{353,1,1},{355,1,1},230,2}, /* If */
    {4,2303,16,STANDARD,{353,1,1},{356,1,1},230,2}, /* If */
    {4,2303,19,STANDARD,{353,1,1},{357,1,1},230,2}, /* If */
    {4,2303,21,STANDARD,{353,1,1},{358,1,1},230,2}, /* If */
    {4,2303,23,STANDARD,{353,1,1},{359,1,1},230,2}, /* If */
    {4,2303,24,STANDARD,{353,1,1},{360,1,1},230,2}, /* If */
    {4,2303,25,STANDARD,{353,1,1},{361,1,1},230,2}, /* If */
    {4,2344,20,STANDARD,{362,1,1},{363,1,1},232,1}, /* ImageDecoder */
    {4,2357,1,EXTENSION,{6,1,1},{7,1,1},233,2}, /* ImageScaler */
    {4,2369,1,STANDARD,{364,3,3},{7,1,1},235,2}, /* InstanceNormalization */
    {4,2369,6,STANDARD,{364,3,3},{7,1,1},237,1}, /* InstanceNormalization */
    {4,2369,22,STANDARD,{367,3,3},{9,1,1},237,1}, /* InstanceNormalization */
    {4,2423,10,STANDARD,{370,1,1},{371,1,1},238,2}, /* IsInf */
    {4,2423,20,STANDARD,{372,1,1},{371,1,1},238,2}, /* IsInf */
    {4,2429,9,STANDARD,{0,1,1},{371,1,1},1,0}, /* IsNaN */
    {4,2429,13,STANDARD,{48,1,1},{371,1,1},1,0}, /* IsNaN */
    {4,2429,20,STANDARD,{372,1,1},{371,1,1},1,0}, /* IsNaN */
    {4,2435,1,STANDARD,{0,1,1},{1,1,1},240,4}, /* LRN */
    {4,2435,13,STANDARD,{48,1,1},{49,1,1},240,4}, /* LRN */
    {4,2468,1,STANDARD,{373,8,3},{381,3,0},244,8}, /* LSTM */
    {4,2468,7,STANDARD,{373,8,3},{381,3,0},252,7}, /* LSTM */
    {4,2468,14,STANDARD,{373,8,3},{381,3,0},259,8}, /* LSTM */
    {4,2468,22,STANDARD,{384,8,3},{392,3,0},259,8}, /* LSTM */
    {4,2494,1,EXTENSION,{395,3,2},{398,3,1},267,3}, /* LayerNormalization */
    {4,2494,17,STANDARD,{401,3,2},{404,3,1},270,3}, /* LayerNormalization */
    {4,2513,1,STANDARD,{0,1,1},{1,1,1},162,2}, /* LeakyRelu */
    {4,2513,6,STANDARD,{0,1,1},{1,1,1},87,1}, /* LeakyRelu */
    {4,2513,16,STANDARD,{48,1,1},{49,1,1},87,1}, /* LeakyRelu */
    {4,2523,1,STANDARD,{10,2,2},{27,1,1},4,2}, /* Less */
    {4,2523,7,STANDARD,{10,2,2},{27,1,1},1,0}, /* Less */
    {4,2523,9,STANDARD,{324,2,2},{27,1,1},1,0}, /* Less */
    {4,2523,13,STANDARD,{19,2,2},{27,1,1},1,0}, /* Less */
    {4,2528,12,STANDARD,{324,2,2},{27,1,1},1,0}, /* LessOrEqual */
    {4,2528,16,STANDARD,{19,2,2},{27,1,1},1,0}, /* LessOrEqual */
    {4,2594,27,STANDARD,{407,6,3},{413,2,2},273,5}, /* LinearAttention */
    {4,2594,29,STANDARD,{407,6,3},{415,3,2},278,6}, /* LinearAttention */
    {4,2629,1,STANDARD,{6,1,1},{7,1,1},0,1}, /* Log */
    {4,2629,6,STANDARD,{6,1,1},{7,1,1},1,0}, /* Log */
    {4,2629,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Log */
    {4,2633,29,STANDARD,{8,1,1},{9,1,1},1,0}, /* Log1p */
    {4,2639,29,STANDARD,{48,1,1},{49,1,1},196,1}, /* LogCumSumExp */
    {4,2652,1,STANDARD,{6,1,1},{7,1,1},145,1}, /* LogSoftmax */
    {4,2652,11,STANDARD,{6,1,1},{7,1,1},145,1}, /* LogSoftmax */
    {4,2652,13,STANDARD,{8,1,1},{9,1,1},229,1}, /* LogSoftmax */
    {4,2705,1,STANDARD,{418,3,3},{421,1,1},284,1}, /* Loop */
    {4,2705,11,STANDARD,{418,3,2},{421,1,1},284,1}, /* Loop */
    {4,2705,13,STANDARD,{422,3,2},{425,1,1},284,1}, /* Loop */
    {4,2705,16,STANDARD,{426,3,2},{429,1,1},284,1}, /* Loop */
    {4,2705,19,STANDARD,{430,3,2},{433,1,1},284,1}, /* Loop */
    {4,2705,21,STANDARD,{434,3,2},{437,1,1},284,1}, /* Loop */
    {4,2705,23,STANDARD,{438,3,2},{441,1,1},284,1}, /* Loop */
    {4,2705,24,STANDARD,{442,3,2},{445,1,1},284,1}, /* Loop */
    {4,2705,25,STANDARD,{446,3,2},{449,1,1},284,1}, /* Loop */
    {4,2710,1,STANDARD,{6,1,1},{7,1,1},285,2}, /* LpNormalization */
    {4,2710,22,STANDARD,{8,1,1},{9,1,1},285,2}, /* LpNormalization */
    {4,2726,1,STANDARD,{0,1,1},{1,1,1},287,5}, /* LpPool */
    {4,2726,2,STANDARD,{0,1,1},{1,1,1},292,5}, /* LpPool */
    {4,2726,11,STANDARD,{0,1,1},{1,1,1},292,5}, /* LpPool */
    {4,2726,18,STANDARD,{0,1,1},{1,1,1},297,7}, /* LpPool */
    {4,2726,22,STANDARD,{48,1,1},{49,1,1},297,7}, /* LpPool */
    {4,2733,1,STANDARD,{10,2,2},{1,1,1},1,0}, /* MatMul */
    {4,2733,9,STANDARD,{13,2,2},{316,1,1},1,0}, /* MatMul */
    {4,2733,13,STANDARD,{16,2,2},{323,1,1},1,0}, /* MatMul */
    {4,2766,10,STANDARD,{450,4,2},{454,1,1},1,0}, /* MatMulInteger */
    {4,2787,1,STANDARD,{455,1,1},{456,1,1},0,1}, /* Max */
    {4,2787,6,STANDARD,{455,1,1},{456,1,1},1,0}, /* Max */
    {4,2787,8,STANDARD,{455,1,1},{456,1,1},1,0}, /* Max */
    {4,2787,12,STANDARD,{457,1,1},{458,1,1},1,0}, /* Max */
    {4,2787,13,STANDARD,{459,1,1},{460,1,1},1,0}, /* Max */
    {4,2791,1,STANDARD,{0,1,1},{1,1,1},30,4}, /* MaxPool */
    {4,2791,8,STANDARD,{0,1,1},{461,2,1},304,5}, /* MaxPool */
    {4,2791,10,STANDARD,{0,1,1},{461,2,1},309,7}, /* MaxPool */
    {4,2791,11,STANDARD,{0,1,1},{461,2,1},309,7}, /* MaxPool */
    {4,2791,12,STANDARD,{463,1,1},{464,2,1},309,7}, /* MaxPool */
    {4,2791,22,STANDARD,{466,1,1},{467,2,1},309,7}, /* MaxPool */
    {4,2853,1,STANDARD,{469,2,2},{1,1,1},316,2}, /* MaxRoiPool */
    {4,2853,22,STANDARD,{471,2,2},{49,1,1},316,2}, /* MaxRoiPool */
    {4,2866,9,STANDARD,{473,3,2},{7,1,1},318,3}, /* MaxUnpool */
    {4,2866,11,STANDARD,{473,3,2},{7,1,1},318,3}, /* MaxUnpool */
    {4,2866,22,STANDARD,{476,3,2},{9,1,1},318,3}, /* MaxUnpool */
    {4,2479,1,STANDARD,{455,1,1},{479,1,1},0,1}, /* Mean */
    {4,2479,6,STANDARD,{455,1,1},{479,1,1},1,0}, /* Mean */
    {4,2479,8,STANDARD,{455,1,1},{479,1,1},1,0}, /* Mean */
    {4,2479,13,STANDARD,{480,1,1},{481,1,1},1,0}, /* Mean */
    {4,2911,1,EXTENSION,{6,1,1},{7,1,1},321,2}, /* MeanVarianceNormalization */
    {4,2911,9,STANDARD,{0,1,1},{1,1,1},88,1}, /* MeanVarianceNormalization */
    {4,2911,13,STANDARD,{48,1,1},{49,1,1},88,1}, /* MeanVarianceNormalization */
    {4,2911,29,STANDARD,{48,1,1},{49,1,1},323,2}, /* MeanVarianceNormalization */
    {4,2996,17,STANDARD,{482,5,5},{487,1,1},325,1}, /* MelWeightMatrix */
    {4,3012,1,STANDARD,{455,1,1},{488,1,1},0,1}, /* Min */
    {4,3012,6,STANDARD,{455,1,1},{488,1,1},1,0}, /* Min */
    {4,3012,8,STANDARD,{455,1,1},{488,1,1},1,0}, /* Min */
    {4,3012,12,STANDARD,{457,1,1},{489,1,1},1,0}, /* Min */
    {4,3012,13,STANDARD,{459,1,1},{490,1,1},1,0}, /* Min */
    {4,3016,18,STANDARD,{0,1,1},{1,1,1},1,0}, /* Mish */
    {4,3016,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Mish */
    {4,3026,10,STANDARD,{324,2,2},{491,1,1},326,1}, /* Mod */
    {4,3026,13,STANDARD,{19,2,2},{21,1,1},326,1}, /* Mod */
    {4,3026,28,STANDARD,{19,2,2},{21,1,1},326,1}, /* Mod */
    {4,3030,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Mul */
    {4,3030,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Mul */
    {4,3030,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Mul */
    {4,3030,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Mul */
    {4,3030,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Mul */
    {4,3048,7,STANDARD,{6,1,1},{492,1,1},327,3}, /* Multinomial */
    {4,3048,22,STANDARD,{8,1,1},{492,1,1},327,3}, /* Multinomial */
    {4,3060,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Neg */
    {4,3060,6,STANDARD,{493,1,1},{494,1,1},1,0}, /* Neg */
    {4,3060,13,STANDARD,{495,1,1},{496,1,1},1,0}, /* Neg */
    {4,3099,12,STANDARD,{497,3,2},{500,1,1},330,2}, /* NegativeLogLikelihoodLoss */
    {4,3099,13,STANDARD,{497,3,2},{500,1,1},330,2}, /* NegativeLogLikelihoodLoss */
    {4,3099,22,STANDARD,{501,3,2},{504,1,1},330,2}, /* NegativeLogLikelihoodLoss */
    {4,3229,10,STANDARD,{505,5,2},{510,1,1},332,1}, /* NonMaxSuppression */
    {4,3229,11,STANDARD,{505,5,2},{510,1,1},332,1}, /* NonMaxSuppression */
    {4,3247,9,STANDARD,{511,1,1},{512,1,1},1,0}, /* NonZero */
    {4,3247,13,STANDARD,{513,1,1},{512,1,1},1,0}, /* NonZero */
    {4,3255,1,STANDARD,{514,1,1},{515,1,1},1,0}, /* Not */
    {4,3272,9,STANDARD,{516,3,3},{519,1,1},229,1}, /* OneHot */
    {4,3272,11,STANDARD,{516,3,3},{519,1,1},229,1}, /* OneHot */
    {4,3272,28,STANDARD,{520,3,3},{523,1,1},229,1}, /* OneHot */
    {4,3284,15,STANDARD,{524,1,0},{525,1,1},333,1}, /* Optional */
    {4,3284,28,STANDARD,{526,1,0},{527,1,1},333,1}, /* Optional */
    {4,3293,15,STANDARD,{528,1,1},{529,1,1},1,0}, /* OptionalGetElement */
    {4,3293,18,STANDARD,{530,1,1},{529,1,1},1,0}, /* OptionalGetElement */
    {4,3293,28,STANDARD,{531,1,1},{532,1,1},1,0}, /* OptionalGetElement */
    {4,3312,15,STANDARD,{528,1,1},{533,1,1},1,0}, /* OptionalHasElement */
    {4,3312,18,STANDARD,{534,1,0},{533,1,1},1,0}, /* OptionalHasElement */
    {4,3312,28,STANDARD,{535,1,0},{533,1,1},1,0}, /* OptionalHasElement */
    {4,3331,1,STANDARD,{25,2,2},{27,1,1},4,2}, /* Or */
    {4,3331,7,STANDARD,{25,2,2},{27,1,1},1,0}, /* Or */
    {4,3340,1,STANDARD,{536,2,2},{1,1,1},0,1}, /* PRelu */
    {4,3340,6,STANDARD,{536,2,2},{1,1,1},1,0}, /* PRelu */
    {4,3340,7,STANDARD,{536,2,2},{1,1,1},1,0}, /* PRelu */
    {4,3340,9,STANDARD,{538,2,2},{316,1,1},1,0}, /* PRelu */
    {4,3340,16,STANDARD,{540,2,2},{323,1,1},1,0}, /* PRelu */
    {4,3380,29,STANDARD,{542,1,1},{543,1,1},334,5}, /* Pack */
    {4,3403,1,STANDARD,{232,1,1},{7,1,1},339,3}, /* Pad */
    {4,3403,2,STANDARD,{232,1,1},{7,1,1},342,3}, /* Pad */
    {4,3403,11,STANDARD,{544,3,2},{139,1,1},345,1}, /* Pad */
    {4,3403,13,STANDARD,{547,3,2},{147,1,1},345,1}, /* Pad */
    {4,3403,18,STANDARD,{550,4,2},{147,1,1},345,1}, /* Pad */
    {4,3403,19,STANDARD,{550,4,2},{147,1,1},345,1}, /* Pad */
    {4,3403,21,STANDARD,{554,4,2},{162,1,1},345,1}, /* Pad */
    {4,3403,23,STANDARD,{558,4,2},{163,1,1},345,1}, /* Pad */
    {4,3403,24,STANDARD,{562,4,2},{164,1,1},345,1}, /* Pad */
    {4,3403,25,STANDARD,{566,4,2},{165,1,1},345,1}, /* Pad */
    {4,3422,1,EXTENSION,{0,1,1},{1,1,1},6,2}, /* ParametricSoftplus */
    {4,3441,1,STANDARD,{570,2,2},{572,1,1},4,2}, /* Pow */
    {4,3441,7,STANDARD,{570,2,2},{572,1,1},1,0}, /* Pow */
    {4,3441,12,STANDARD,{573,2,2},{575,1,1},1,0}, /* Pow */
    {4,3441,13,STANDARD,{576,2,2},{578,1,1},1,0}, /* Pow */
    {4,3441,15,STANDARD,{579,2,2},{578,1,1},1,0}, /* Pow */
    {4,3453,10,STANDARD,{581,9,8},{590,1,1},113,6}, /* QLinearConv */
    {4,3485,10,STANDARD,{591,8,8},{590,1,1},1,0}, /* QLinearMatMul */
    {4,3485,21,STANDARD,{599,8,8},{607,1,1},1,0}, /* QLinearMatMul */
    {4,3499,10,STANDARD,{608,3,2},{611,1,1},1,0}, /* QuantizeLinear */
    {4,3499,13,STANDARD,{608,3,2},{611,1,1},145,1}, /* QuantizeLinear */
    {4,3499,19,STANDARD,{612,3,2},{615,1,1},346,2}, /* QuantizeLinear */
    {4,3499,21,STANDARD,{616,3,2},{619,1,1},348,4}, /* QuantizeLinear */
    {4,3499,23,STANDARD,{620,3,2},{623,1,1},352,5}, /* QuantizeLinear */
    {4,3499,24,STANDARD,{624,3,2},{623,1,1},352,5}, /* QuantizeLinear */
    {4,3499,25,STANDARD,{627,3,2},{630,1,1},352,5}, /* QuantizeLinear */
    {4,3499,28,STANDARD,{631,3,2},{634,1,1},352,5}, /* QuantizeLinear */
    {4,3524,23,STANDARD,{635,2,2},{637,1,1},270,3}, /* RMSNormalization */
    {4,3541,1,STANDARD,{282,6,3},{290,2,0},357,7}, /* RNN */
    {4,3541,7,STANDARD,{282,6,3},{290,2,0},364,6}, /* RNN */
    {4,3541,14,STANDARD,{282,6,3},{290,2,0},370,7}, /* RNN */
    {4,3541,22,STANDARD,{292,6,3},{298,2,0},370,7}, /* RNN */
    {4,3545,1,STANDARD,{161,0,0},{7,1,1},377,5}, /* RandomNormal */
    {4,3545,22,STANDARD,{161,0,0},{9,1,1},377,5}, /* RandomNormal */
    {4,3558,1,STANDARD,{204,1,1},{638,1,1},382,4}, /* RandomNormalLike */
    {4,3558,22,STANDARD,{205,1,1},{639,1,1},382,4}, /* RandomNormalLike */
    {4,3584,1,STANDARD,{161,0,0},{7,1,1},386,5}, /* RandomUniform */
    {4,3584,22,STANDARD,{161,0,0},{9,1,1},386,5}, /* RandomUniform */
    {4,3598,1,STANDARD,{204,1,1},{638,1,1},391,4}, /* RandomUniformLike */
    {4,3598,22,STANDARD,{205,1,1},{639,1,1},391,4}, /* RandomUniformLike */
    {4,3634,11,STANDARD,{640,3,3},{643,1,1},1,0}, /* Range */
    {4,3634,27,STANDARD,{644,3,3},{647,1,1},395,1}, /* Range */
    {4,3640,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Reciprocal */
    {4,3640,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Reciprocal */
    {4,3640,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Reciprocal */
    {4,3651,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceL1 */
    {4,3651,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceL1 */
    {4,3651,13,STANDARD,{650,1,1},{651,1,1},396,2}, /* ReduceL1 */
    {4,3651,18,STANDARD,{652,2,1},{651,1,1},398,2}, /* ReduceL1 */
    {4,3681,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceL2 */
    {4,3681,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceL2 */
    {4,3681,13,STANDARD,{650,1,1},{651,1,1},396,2}, /* ReduceL2 */
    {4,3681,18,STANDARD,{652,2,1},{651,1,1},398,2}, /* ReduceL2 */
    {4,3690,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceLogSum */
    {4,3690,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceLogSum */
    {4,3690,13,STANDARD,{650,1,1},{651,1,1},396,2}, /* ReduceLogSum */
    {4,3690,18,STANDARD,{652,2,1},{651,1,1},398,2}, /* ReduceLogSum */
    {4,3690,28,STANDARD,{654,2,1},{656,1,1},398,2}, /* ReduceLogSum */
    {4,3703,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceLogSumExp */
    {4,3703,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceLogSumExp */
    {4,3703,13,STANDARD,{650,1,1},{651,1,1},396,2}, /* ReduceLogSumExp */
    {4,3703,18,STANDARD,{652,2,1},{651,1,1},398,2}, /* ReduceLogSumExp */
    {4,3703,28,STANDARD,{654,2,1},{656,1,1},398,2}, /* ReduceLogSumExp */
    {4,3719,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceMax */
    {4,3719,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceMax */
    {4,3719,12,STANDARD,{657,1,1},{658,1,1},396,2}, /* ReduceMax */
    {4,3719,13,STANDARD,{659,1,1},{660,1,1},396,2}, /* ReduceMax */
    {4,3719,18,STANDARD,{661,2,1},{660,1,1},398,2}, /* ReduceMax */
    {4,3719,20,STANDARD,{663,2,1},{665,1,1},398,2}, /* ReduceMax */
    {4,3729,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceMean */
    {4,3729,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceMean */
    {4,3729,13,STANDARD,{650,1,1},{651,1,1},396,2}, /* ReduceMean */
    {4,3729,18,STANDARD,{652,2,1},{651,1,1},398,2}, /* ReduceMean */
    {4,3740,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceMin */
    {4,3740,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceMin */
    {4,3740,12,STANDARD,{657,1,1},{658,1,1},396,2}, /* ReduceMin */
    {4,3740,13,STANDARD,{659,1,1},{660,1,1},396,2}, /* ReduceMin */
    {4,3740,18,STANDARD,{661,2,1},{660,1,1},398,2}, /* ReduceMin */
    {4,3740,20,STANDARD,{663,2,1},{665,1,1},398,2}, /* ReduceMin */
    {4,3750,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceProd */
    {4,3750,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceProd */
    {4,3750,13,STANDARD,{650,1,1},{651,1,1},396,2}, /* ReduceProd */
    {4,3750,18,STANDARD,{652,2,1},{651,1,1},398,2}, /* ReduceProd */
    {4,3761,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceSum */
    {4,3761,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceSum */
    {4,3761,13,STANDARD,{652,2,1},{651,1,1},398,2}, /* ReduceSum */
    {4,3771,1,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceSumSquare */
    {4,3771,11,STANDARD,{648,1,1},{649,1,1},396,2}, /* ReduceSumSquare */
    {4,3771,13,STANDARD,{650,1,1},{651,1,1},396,2}, /* ReduceSumSquare */
    {4,3771,18,STANDARD,{652,2,1},{651,1,1},398,2}, /* ReduceSumSquare */
    {4,3795,20,STANDARD,{666,1,1},{371,1,1},400,1}, /* RegexFullMatch */
    {4,3810,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Relu */
    {4,3810,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Relu */
    {4,3810,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Relu */
    {4,3810,14,STANDARD,{495,1,1},{496,1,1},1,0}, /* Relu */
    {4,3824,1,STANDARD,{232,1,1},{667,1,1},401,2}, /* Reshape */
    {4,3824,5,STANDARD,{668,2,2},{670,1,1},1,0}, /* Reshape */
    {4,3824,13,STANDARD,{671,2,2},{673,1,1},1,0}, /* Reshape */
    {4,3824,14,STANDARD,{671,2,2},{673,1,1},403,1}, /* Reshape */
    {4,3824,19,STANDARD,{674,2,2},{676,1,1},403,1}, /* Reshape */
    {4,3824,21,STANDARD,{677,2,2},{679,1,1},403,1}, /* Reshape */
    {4,3824,23,STANDARD,{680,2,2},{682,1,1},403,1}, /* Reshape */
    {4,3824,24,STANDARD,{683,2,2},{685,1,1},403,1}, /* Reshape */
    {4,3824,25,STANDARD,{686,2,2},{688,1,1},403,1}, /* Reshape */
    {4,3857,10,STANDARD,{689,2,2},{328,1,1},404,1}, /* Resize */
    {4,3857,11,STANDARD,{691,4,3},{328,1,1},405,6}, /* Resize */
    {4,3857,13,STANDARD,{695,4,1},{331,1,1},405,6}, /* Resize */
    {4,3857,18,STANDARD,{695,4,1},{331,1,1},411,9}, /* Resize */
    {4,3857,19,STANDARD,{695,4,1},{331,1,1},411,9}, /* Resize */
    {4,4062,10,STANDARD,{699,2,2},{328,1,1},420,2}, /* ReverseSequence */
    {4,4062,28,STANDARD,{701,2,2},{331,1,1},420,2}, /* ReverseSequence */
    {4,4138,10,STANDARD,{703,3,3},{1,1,1},422,5}, /* RoiAlign */
    {4,4138,16,STANDARD,{703,3,3},{1,1,1},427,6}, /* RoiAlign */
    {4,4138,22,STANDARD,{706,3,3},{49,1,1},427,6}, /* RoiAlign */
    {4,4223,23,STANDARD,{709,4,3},{713,1,1},433,3}, /* RotaryEmbedding */
    {4,4239,11,STANDARD,{0,1,1},{1,1,1},1,0}, /* Round */
    {4,4239,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Round */
    {4,4283,17,STANDARD,{714,4,2},{9,1,1},436,1}, /* STFT */
    {4,2473,1,EXTENSION,{6,1,1},{7,1,1},437,1}, /* Scale */
    {4,4288,1,EXTENSION,{6,1,1},{7,1,1},6,2}, /* ScaledTanh */
    {4,4385,8,STANDARD,{718,2,2},{720,1,1},438,3}, /* Scan */
    {4,4385,9,STANDARD,{721,1,1},{720,1,1},441,6}, /* Scan */
    {4,4385,11,STANDARD,{721,1,1},{720,1,1},441,6}, /* Scan */
    {4,4385,16,STANDARD,{722,1,1},{723,1,1},441,6}, /* Scan */
    {4,4385,19,STANDARD,{724,1,1},{725,1,1},441,6}, /* Scan */
    {4,4385,21,STANDARD,{726,1,1},{727,1,1},441,6}, /* Scan */
    {4,4385,23,STANDARD,{728,1,1},{729,1,1},441,6}, /* Scan */
    {4,4385,24,STANDARD,{730,1,1},{731,1,1},441,6}, /* Scan */
    {4,4385,25,STANDARD,{732,1,1},{733,1,1},441,6}, /* Scan */
    {4,4476,9,STANDARD,{734,3,3},{150,1,1},196,1}, /* Scatter */
    {4,4476,11,DEPRECATED,{734,3,3},{150,1,1},196,1}, /* Scatter */
    {4,4484,11,STANDARD,{734,3,3},{150,1,1},196,1}, /* ScatterElements */
    {4,4484,13,STANDARD,{737,3,3},{147,1,1},196,1}, /* ScatterElements */
    {4,4484,16,STANDARD,{737,3,3},{147,1,1},447,2}, /* ScatterElements */
    {4,4484,18,STANDARD,{737,3,3},{147,1,1},447,2}, /* ScatterElements */
    {4,4484,29,STANDARD,{737,3,3},{147,1,1},447,2}, /* ScatterElements */
    {4,4500,11,STANDARD,{740,3,3},{150,1,1},1,0}, /* ScatterND */
    {4,4500,13,STANDARD,{743,3,3},{147,1,1},1,0}, /* ScatterND */
    {4,4500,16,STANDARD,{743,3,3},{147,1,1},449,1}, /* ScatterND */
    {4,4500,18,STANDARD,{743,3,3},{147,1,1},449,1}, /* ScatterND */
    {4,4500,29,STANDARD,{737,3,3},{147,1,1},449,1}, /* ScatterND */
    {4,4516,1,STANDARD,{0,1,1},{1,1,1},450,3}, /* Selu */
    {4,4516,6,STANDARD,{0,1,1},{1,1,1},453,2}, /* Selu */
    {4,4516,22,STANDARD,{48,1,1},{49,1,1},453,2}, /* Selu */
    {4,4537,11,STANDARD,{746,2,2},{748,1,1},1,0}, /* SequenceAt */
    {4,4548,11,STANDARD,{155,1,1},{749,1,1},1,0}, /* SequenceConstruct */
    {4,4566,11,STANDARD,{161,0,0},{750,1,1},455,1}, /* SequenceEmpty */
    {4,4580,11,STANDARD,{751,2,1},{753,1,1},1,0}, /* SequenceErase */
    {4,4594,11,STANDARD,{754,3,2},{753,1,1},1,0}, /* SequenceInsert */
    {4,4616,11,STANDARD,{159,1,1},{757,1,1},1,0}, /* SequenceLength */
    {4,4662,17,STANDARD,{758,2,1},{760,1,1},284,1}, /* SequenceMap */
    {4,4674,1,STANDARD,{761,1,1},{762,1,1},1,0}, /* Shape */
    {4,4674,13,STANDARD,{763,1,1},{762,1,1},1,0}, /* Shape */
    {4,4674,15,STANDARD,{763,1,1},{762,1,1},456,2}, /* Shape */
    {4,4674,19,STANDARD,{764,1,1},{762,1,1},456,2}, /* Shape */
    {4,4674,21,STANDARD,{765,1,1},{762,1,1},456,2}, /* Shape */
    {4,4674,23,STANDARD,{766,1,1},{762,1,1},456,2}, /* Shape */
    {4,4674,24,STANDARD,{767,1,1},{762,1,1},456,2}, /* Shape */
    {4,4674,25,STANDARD,{768,1,1},{762,1,1},456,2}, /* Shape */
    {4,4690,9,STANDARD,{272,1,1},{139,1,1},458,2}, /* Shrink */
    {4,4697,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Sigmoid */
    {4,4697,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Sigmoid */
    {4,4697,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Sigmoid */
    {4,4705,9,STANDARD,{272,1,1},{139,1,1},1,0}, /* Sign */
    {4,4705,13,STANDARD,{769,1,1},{143,1,1},1,0}, /* Sign */
    {4,4722,1,EXTENSION,{635,2,2},{770,2,1},267,3}, /* SimplifiedLayerNormalization */
    {4,4751,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Sin */
    {4,4751,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Sin */
    {4,4755,9,STANDARD,{6,1,1},{7,1,1},1,0}, /* Sinh */
    {4,4755,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Sinh */
    {4,4760,1,STANDARD,{761,1,1},{772,1,1},1,0}, /* Size */
    {4,4760,13,STANDARD,{763,1,1},{772,1,1},1,0}, /* Size */
    {4,4760,19,STANDARD,{764,1,1},{772,1,1},1,0}, /* Size */
    {4,4760,21,STANDARD,{765,1,1},{772,1,1},1,0}, /* Size */
    {4,4760,23,STANDARD,{766,1,1},{772,1,1},1,0}, /* Size */
    {4,4760,24,STANDARD,{767,1,1},{772,1,1},1,0}, /* Size */
    {4,4760,25,STANDARD,{768,1,1},{772,1,1},1,0}, /* Size */
    {4,4765,1,STANDARD,{761,1,1},{150,1,1},460,3}, /* Slice */
    {4,4765,10,STANDARD,{773,5,3},{150,1,1},1,0}, /* Slice */
    {4,4765,11,STANDARD,{773,5,3},{150,1,1},1,0}, /* Slice */
    {4,4765,13,STANDARD,{778,5,3},{147,1,1},1,0}, /* Slice */
    {4,4777,1,STANDARD,{6,1,1},{7,1,1},145,1}, /* Softmax */
    {4,4777,11,STANDARD,{6,1,1},{7,1,1},145,1}, /* Softmax */
    {4,4777,13,STANDARD,{8,1,1},{9,1,1},229,1}, /* Softmax */
    {4,4801,12,STANDARD,{783,3,2},{786,2,1},330,2}, /* SoftmaxCrossEntropyLoss */
    {4,4801,13,STANDARD,{788,3,2},{791,2,1},330,2}, /* SoftmaxCrossEntropyLoss */
    {4,4825,1,STANDARD,{0,1,1},{1,1,1},1,0}, /* Softplus */
    {4,4825,22,STANDARD,{48,1,1},{49,1,1},1,0}, /* Softplus */
    {4,4834,1,STANDARD,{6,1,1},{7,1,1},1,0}, /* Softsign */
    {4,4834,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Softsign */
    {4,4843,1,STANDARD,{204,1,1},{150,1,1},142,1}, /* SpaceToDepth */
    {4,4843,13,STANDARD,{205,1,1},{147,1,1},142,1}, /* SpaceToDepth */
    {4,4843,28,STANDARD,{205,1,1},{147,1,1},143,2}, /* SpaceToDepth */
    {4,4873,1,STANDARD,{793,2,1},{795,1,1},463,2}, /* Split */
    {4,4873,2,STANDARD,{204,1,1},{796,1,1},465,2}, /* Split */
    {4,4873,11,STANDARD,{204,1,1},{796,1,1},465,2}, /* Split */
    {4,4873,13,STANDARD,{797,2,1},{799,1,1},196,1}, /* Split */
    {4,4873,18,STANDARD,{797,2,1},{799,1,1},467,2}, /* Split */
    {4,4891,11,STANDARD,{800,2,1},{802,1,1},9,2}, /* SplitToSequence */
    {4,4891,24,STANDARD,{803,2,1},{805,1,1},9,2}, /* SplitToSequence */
    {4,4907,1,STANDARD,{0,1,1},{1,1,1},0,1}, /* Sqrt */
    {4,4907,6,STANDARD,{0,1,1},{1,1,1},1,0}, /* Sqrt */
    {4,4907,13,STANDARD,{48,1,1},{49,1,1},1,0}, /* Sqrt */
    {4,4921,1,STANDARD,{761,1,1},{806,1,1},88,1}, /* Squeeze */
    {4,4921,11,STANDARD,{761,1,1},{806,1,1},88,1}, /* Squeeze */
    {4,4921,13,STANDARD,{807,2,1},{809,1,1},1,0}, /* Squeeze */
    {4,4921,21,STANDARD,{810,2,1},{812,1,1},1,0}, /* Squeeze */
    {4,4921,23,STANDARD,{813,2,1},{815,1,1},1,0}, /* Squeeze */
    {4,4921,24,STANDARD,{816,2,1},{818,1,1},1,0}, /* Squeeze */
    {4,4921,25,STANDARD,{819,2,1},{821,1,1},1,0}, /* Squeeze */
    {4,4929,20,STANDARD,{822,2,2},{824,1,1},1,0}, /* StringConcat */
    {4,5001,10,STANDARD,{825,1,1},{826,1,1},469,4}, /* StringNormalizer */
    {4,5037,20,STANDARD,{666,1,1},{827,2,2},473,2}, /* StringSplit */
    {4,5049,1,STANDARD,{10,2,2},{12,1,1},1,3}, /* Sub */
    {4,5049,6,STANDARD,{13,2,2},{15,1,1},4,2}, /* Sub */
    {4,5049,7,STANDARD,{13,2,2},{15,1,1},1,0}, /* Sub */
    {4,5049,13,STANDARD,{16,2,2},{18,1,1},1,0}, /* Sub */
    {4,5049,14,STANDARD,{19,2,2},{21,1,1},1,0}, /* Sub */
    {4,5057,1,STANDARD,{455,1,1},{829,1,1},0,1}, /* Sum */
    {4,5057,6,STANDARD,{455,1,1},{829,1,1},1,0}, /* Sum */
    {4,5057,8,STANDARD,{455,1,1},{829,1,1},1,0}, /* Sum */
    {4,5057,13,STANDARD,{480,1,1},{830,1,1},1,0}, /* Sum */
    {4,5061,28,STANDARD,{308,2,2},{49,1,1},87,1}, /* SwiGLU */
    {4,5068,24,STANDARD,{48,1,1},{49,1,1},87,1}, /* Swish */
    {4,5074,7,STANDARD,{6,1,1},{7,1,1},1,0}, /* Tan */
    {4,5074,22,STANDARD,{8,1,1},{9,1,1},1,0}, /* Tan */
    {4,5078,1,STANDARD,{6,1,1},{7,1,1},0,1}, /* Tanh */
    {4,5078,6,STANDARD,{6,1,1},{7,1,1},1,0}, /* Tanh */
    {4,5078,13,STANDARD,{8,1,1},{9,1,1},1,0}, /* Tanh */
    {4,5132,24,STANDARD,{831,3,2},{834,1,1},475,2}, /* TensorScatter */
    {4,5245,9,STANDARD,{835,1,1},{836,1,1},477,9}, /* TfIdfVectorizer */
    {4,5261,1,EXTENSION,{0,1,1},{1,1,1},87,1}, /* ThresholdedRelu */
    {4,5261,10,STANDARD,{0,1,1},{1,1,1},87,1}, /* ThresholdedRelu */
    {4,5261,22,STANDARD,{48,1,1},{49,1,1},87,1}, /* ThresholdedRelu */
    {4,5283,1,STANDARD,{837,3,3},{7,1,1},1,0}, /* Tile */
    {4,5283,6,STANDARD,{840,2,2},{150,1,1},1,0}, /* Tile */
    {4,5283,13,STANDARD,{842,2,2},{147,1,1},1,0}, /* Tile */
    {4,5303,1,STANDARD,{0,1,1},{844,2,2},486,2}, /* TopK */
    {4,5303,10,STANDARD,{846,2,2},{844,2,2},229,1}, /* TopK */
    {4,5303,11,STANDARD,{848,2,2},{850,2,2},488,3}, /* TopK */
    {4,5303,24,STANDARD,{852,2,2},{854,2,2},488,3}, /* TopK */
    {4,5339,1,STANDARD,{761,1,1},{856,1,1},491,1}, /* Transpose */
    {4,5339,13,STANDARD,{763,1,1},{857,1,1},491,1}, /* Transpose */
    {4,5339,21,STANDARD,{765,1,1},{858,1,1},491,1}, /* Transpose */
    {4,5339,23,STANDARD,{766,1,1},{859,1,1},491,1}, /* Transpose */
    {4,5339,24,STANDARD,{767,1,1},{860,1,1},491,1}, /* Transpose */
    {4,5339,25,STANDARD,{768,1,1},{861,1,1},491,1}, /* Transpose */
    {4,5355,14,STANDARD,{862,2,1},{147,1,1},492,1}, /* Trilu */
    {4,5384,11,STANDARD,{511,1,1},{864,4,1},493,2}, /* Unique */
    {4,5384,28,STANDARD,{513,1,1},{868,4,1},493,2}, /* Unique */
    {4,5397,29,STANDARD,{872,2,2},{874,1,1},495,4}, /* Unpack */
    {4,5413,1,STANDARD,{761,1,1},{875,1,1},499,1}, /* Unsqueeze */
    {4,5413,11,STANDARD,{761,1,1},{875,1,1},499,1}, /* Unsqueeze */
    {4,5413,13,STANDARD,{876,2,2},{878,1,1},1,0}, /* Unsqueeze */
    {4,5413,21,STANDARD,{879,2,2},{881,1,1},1,0}, /* Unsqueeze */
    {4,5413,23,STANDARD,{882,2,2},{884,1,1},1,0}, /* Unsqueeze */
    {4,5413,24,STANDARD,{885,2,2},{887,1,1},1,0}, /* Unsqueeze */
    {4,5413,25,STANDARD,{888,2,2},{890,1,1},1,0}, /* Unsqueeze */
    {4,5448,1,STANDARD,{891,1,1},{892,1,1},500,3}, /* Upsample */
    {4,5448,7,STANDARD,{511,1,1},{328,1,1},503,2}, /* Upsample */
    {4,5448,9,STANDARD,{689,2,2},{328,1,1},404,1}, /* Upsample */
    {4,5448,10,DEPRECATED,{689,2,2},{328,1,1},404,1}, /* Upsample */
    {4,5457,9,STANDARD,{893,3,3},{896,1,1},1,0}, /* Where */
    {4,5457,16,STANDARD,{897,3,3},{900,1,1},1,0}, /* Where */
    {4,5463,1,STANDARD,{25,2,2},{27,1,1},4,2}, /* Xor */
    {4,5463,7,STANDARD,{25,2,2},{27,1,1},1,0}, /* Xor */
    {5467,5478,1,STANDARD,{901,2,2},{903,1,1},1,0}, /* ArrayFeatureExtractor */
    {5467,5510,1,STANDARD,{904,1,1},{905,1,1},505,1}, /* Binarizer */
    {5467,5560,1,STANDARD,{906,1,1},{907,1,1},506,3}, /* CastMap */
    {5467,5630,1,STANDARD,{908,1,1},{909,1,1},509,4}, /* CategoryMapper */
    {5467,5680,1,STANDARD,{910,1,1},{911,1,1},513,2}, /* DictVectorizer */
    {5467,5711,1,STANDARD,{912,1,1},{913,1,1},515,1}, /* FeatureVectorizer */
    {5467,5813,1,STANDARD,{904,1,1},{905,1,1},516,4}, /* Imputer */
    {5467,5837,1,STANDARD,{908,1,1},{909,1,1},520,3}, /* LabelEncoder */
    {5467,5837,2,STANDARD,{914,1,1},{907,1,1},523,9}, /* LabelEncoder */
    {5467,5837,4,STANDARD,{915,1,1},{916,1,1},532,12}, /* LabelEncoder */
    {5467,6073,1,STANDARD,{904,1,1},{917,2,2},544,6}, /* LinearClassifier */
    {5467,6098,1,STANDARD,{904,1,1},{913,1,1},550,4}, /* LinearRegressor */
    {5467,6123,1,STANDARD,{904,1,1},{913,1,1},554,1}, /* Normalizer */
    {5467,6134,1,STANDARD,{919,1,1},{913,1,1},555,3}, /* OneHotEncoder */
    {5467,6233,1,STANDARD,{904,1,1},{917,2,2},558,11}, /* SVMClassifier */
    {5467,6268,1,STANDARD,{904,1,1},{913,1,1},569,8}, /* SVMRegressor */
    {5467,6281,1,STANDARD,{904,1,1},{913,1,1},577,2}, /* Scaler */
    {5467,6533,5,STANDARD,{0,1,1},{1,1,1},579,16}, /* TreeEnsemble */
    {5467,6670,1,STANDARD,{904,1,1},{917,2,2},595,17}, /* TreeEnsembleClassifier */
    {5467,6670,3,STANDARD,{904,1,1},{917,2,2},612,21}, /* TreeEnsembleClassifier */
    {5467,6670,5,DEPRECATED,{904,1,1},{917,2,2},612,21}, /* TreeEnsembleClassifier */
    {5467,6847,1,STANDARD,{904,1,1},{913,1,1},633,17}, /* TreeEnsembleRegressor */
    {5467,6847,3,STANDARD,{904,1,1},{913,1,1},650,21}, /* TreeEnsembleRegressor */
    {5467,6847,5,DEPRECATED,{904,1,1},{913,1,1},650,21}, /* TreeEnsembleRegressor */
    {5467,6894,1,STANDARD,{920,1,1},{921,1,1},671,2}, /* ZipMap */
    {6920,6936,1,STANDARD,{922,3,3},{49,1,1},673,4}, /* FlexAttention */
    {6982,7007,1,STANDARD,{925,3,3},{928,1,1},677,3}, /* Adagrad */
    {6982,7037,1,STANDARD,{925,3,3},{928,1,1},680,5}, /* Adam */
    {6982,7056,1,STANDARD,{929,1,1},{930,1,1},685,3}, /* Gradient */
    {6982,7065,1,STANDARD,{925,3,3},{928,1,1},688,4}, /* Momentum */
    {7081,1747,1,EXTENSION,{931,1,1},{932,1,1},97,1}, /* Flatten */
    {7081,3824,1,EXTENSION,{933,2,2},{932,1,1},692,2}, /* Reshape */
    {7244,385,1,EXTENSION,{935,7,2},{942,2,1},694,8}, /* Attention */
    {7244,7263,1,EXTENSION,{944,3,3},{947,1,1},1,0}, /* BiasAdd */
    {7244,7271,1,EXTENSION,{308,2,2},{948,1,1},1,0}, /* BiasGelu */
    {7244,7299,1,EXTENSION,{949,2,2},{7,1,1},702,2}, /* BiasSoftmax */
    {7244,7311,1,EXTENSION,{951,2,2},{947,1,1},1,0}, /* BiasSplitGelu */
    {7244,7332,1,EXTENSION,{953,2,2},{955,1,1},704,1}, /* CDist */
    {7244,922,1,EXTENSION,{122,4,2},{956,3,2},705,10}, /* CausalConvWithState */
    {7244,7516,1,EXTENSION,{959,11,1},{970,4,1},715,5}, /* DecoderMaskedMultiHeadAttention */
    {7244,1521,1,EXTENSION,{974,3,2},{977,1,1},97,1}, /* DequantizeLinear */
    {7244,7590,1,EXTENSION,{978,12,12},{990,3,0},720,7}, /* DynamicQuantizeLSTM */
    {7244,7610,1,EXTENSION,{993,5,3},{129,1,1},1,0}, /* DynamicQuantizeMatMul */
    {7244,7736,1,EXTENSION,{998,9,7},{1007,3,1},727,2}, /* EmbedLayerNormalization */
    {7244,7760,1,EXTENSION,{1010,2,1},{49,1,1},1,0}, /* FastGelu */
    {7244,7787,1,EXTENSION,{1012,4,2},{1,1,1},729,8}, /* FusedConv */
    {7244,7814,1,EXTENSION,{317,3,2},{316,1,1},737,8}, /* FusedGemm */
    {7244,7848,1,EXTENSION,{308,2,2},{49,1,1},745,5}, /* FusedMatMul */
    {7244,7877,1,EXTENSION,{1016,4,3},{1020,1,1},1,0}, /* GatedAdd */
    {7244,8031,1,EXTENSION,{1021,11,1},{1032,3,1},750,8}, /* GatedDeltaNet */
    {7244,8045,1,EXTENSION,{1035,3,3},{713,1,1},758,2}, /* GatedRMSNorm */
    {7244,8096,1,EXTENSION,{1038,4,3},{1042,1,1},760,4}, /* GatherBlockQuantized */
    {7244,1983,1,EXTENSION,{48,1,1},{49,1,1},1,0}, /* Gelu */
    {7244,8117,1,EXTENSION,{1043,3,2},{713,1,1},1,0}, /* GemmFastGelu */
    {7244,2107,1,EXTENSION,{1046,2,2},{1048,1,1},764,3}, /* GridSample */
    {7244,8142,1,EXTENSION,{1049,3,3},{947,1,1},767,4}, /* GroupNorm */
    {7244,8433,1,EXTENSION,{1052,17,7},{1069,4,1},771,17}, /* GroupQueryAttention */
    {7244,2594,1,EXTENSION,{407,6,3},{413,2,2},788,6}, /* LinearAttention */
    {7244,8465,1,EXTENSION,{1073,4,3},{1077,2,1},1,0}, /* LinearAttentionGate */
    {7244,8531,1,EXTENSION,{1079,4,4},{1020,1,1},794,7}, /* MRotaryEmbedding */
    {7244,8568,1,EXTENSION,{1083,3,3},{713,1,1},801,6}, /* MatMulBnb4 */
    {7244,8579,1,EXTENSION,{1086,7,4},{1093,1,1},1,0}, /* MatMulIntegerToFloat */
    {7244,8638,1,EXTENSION,{1094,6,3},{713,1,1},807,6}, /* MatMulNBits */
    {7244,8890,1,EXTENSION,{1100,8,5},{1020,1,1},813,9}, /* MoE */
    {7244,8911,1,EXTENSION,{1108,10,1},{1118,4,1},822,4}, /* MultiHeadAttention */
    {7244,8939,1,EXTENSION,{1122,1,1},{1123,1,1},826,2}, /* MurmurHash3 */
    {7244,8951,1,EXTENSION,{172,3,2},{1,1,1},828,6}, /* NhwcConv */
    {7244,8960,1,EXTENSION,{1124,1,1},{1125,1,1},834,6}, /* NhwcMaxPool */
    {7244,9032,1,EXTENSION,{1126,9,5},{1135,2,1},840,6}, /* QAttention */
    {7244,9352,1,EXTENSION,{1137,18,18},{1155,2,2},237,1}, /* QEmbedLayerNormalization */
    {7244,9377,1,EXTENSION,{1157,9,6},{1166,1,1},846,3}, /* QGemm */
    {7244,9446,1,EXTENSION,{1167,8,7},{1175,1,1},1,0}, /* QLinearAdd */
    {7244,9457,1,EXTENSION,{1176,5,4},{1181,1,1},849,7}, /* QLinearAveragePool */
    {7244,9497,1,EXTENSION,{1182,3,3},{1185,1,1},98,1}, /* QLinearConcat */
    {7244,3453,1,EXTENSION,{581,9,8},{590,1,1},856,7}, /* QLinearConv */
    {7244,9511,1,EXTENSION,{1186,5,5},{1181,1,1},863,1}, /* QLinearGlobalAveragePool */
    {7244,9557,1,EXTENSION,{1191,5,4},{1181,1,1},87,1}, /* QLinearLeakyRelu */
    {7244,9574,1,EXTENSION,{1167,8,7},{1175,1,1},1,0}, /* QLinearMul */
    {7244,9585,1,EXTENSION,{1191,5,4},{1181,1,1},1,0}, /* QLinearSigmoid */
    {7244,9606,1,EXTENSION,{1196,5,5},{1181,1,1},864,2}, /* QLinearSoftmax */
    {7244,9642,1,EXTENSION,{1201,9,9},{1210,1,1},1,0}, /* QLinearWhere */
    {7244,9959,1,EXTENSION,{1211,21,6},{1020,1,1},866,17}, /* QMoE */
    {7244,3499,1,EXTENSION,{1232,3,2},{1235,1,1},97,1}, /* QuantizeLinear */
    {7244,9964,1,EXTENSION,{48,1,1},{49,1,1},87,1}, /* QuickGelu */
    {7244,4223,1,EXTENSION,{1079,4,4},{1020,1,1},883,5}, /* RotaryEmbedding */
    {7244,9976,1,EXTENSION,{1236,5,4},{1241,2,1},767,4}, /* SkipGroupNorm */
    {7244,10010,1,EXTENSION,{1243,5,3},{1248,4,1},237,1}, /* SkipLayerNormalization */
    {7244,10033,1,EXTENSION,{1252,4,3},{1248,4,1},237,1}, /* SkipSimplifiedLayerNormalization */
    {7244,10147,1,EXTENSION,{1256,11,9},{1267,3,3},888,6}, /* SparseAttention */
    {7244,10209,1,EXTENSION,{666,1,1},{1270,1,1},894,5}, /* Tokenizer */
    {7244,10219,1,EXTENSION,{308,2,2},{49,1,1},846,3}, /* TransposeMatMul */
    {7244,5355,1,EXTENSION,{1271,2,1},{1273,1,1},899,1}, /* Trilu */
};
