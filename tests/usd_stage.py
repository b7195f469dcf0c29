"""A small stage with most of what UsdSkel allows, and one that shows it twice."""

STAGE = """#usda 1.0
(
    defaultPrim = "World"
    upAxis = "Z"
    metersPerUnit = 0.01
    timeCodesPerSecond = 10
    startTimeCode = 10
    endTimeCode = 30
)
def Xform "World" (
    variants = { string mood = "calm" }
    prepend variantSets = "mood"
) {
    float xformOp:rotateZ.timeSamples = { 10: 0, 30: 720 }
    double3 xformOp:translate = (5, 0, 1)
    uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateZ"]
    variantSet "mood" = {
        "calm" {
            int level = 1
        }
        "wild" {
            int level = 9
        }
    }

    def Material "Paint" {
        token outputs:surface.connect = </World/Paint/Surface.outputs:surface>
        def Shader "Surface" {
            uniform token info:id = "UsdPreviewSurface"
            color3f inputs:diffuseColor.connect = </World/Paint/Image.outputs:rgb>
            token outputs:surface
        }
        def Shader "Image" {
            uniform token info:id = "UsdUVTexture"
            asset inputs:file = @./paint.png@
            float3 outputs:rgb
        }
    }
    def Camera "Eye" {}
    def SkelRoot "Arm" (prepend apiSchemas = ["SkelBindingAPI"]) {
        rel skel:skeleton = </World/Arm/Bones>
        rel skel:animationSource = </World/Arm/Wave>
        def Skeleton "Bones" {
            double3 xformOp:translate = (0, 3, 0)
            uniform token[] xformOpOrder = ["xformOp:translate"]
            uniform token[] joints = ["upper", "upper/lower", "upper/lower/hand"]
            uniform matrix4d[] bindTransforms = [AT(0), AT(10), AT(20)]
            uniform matrix4d[] restTransforms = [AT(0), AT(10), AT(11)]
        }
        def SkelAnimation "Wave" {
            uniform token[] joints = ["upper/lower", "stranger", "upper"]
            float3[] translations = [(10, 0, 0), (9, 9, 9), (0, 1, 0)]
            half3[] scales = [(1, 1, 1), (1, 1, 1), (1, 1, 1)]
            quatf[] rotations.timeSamples = {
                10: [(1, 0, 0, 0), (1, 0, 0, 0), (1, 0, 0, 0)],
                30: [(0.28, 0.96, 0, 0), (1, 0, 0, 0), (-0.8, 0, -0.6, 0)],
            }
            uniform token[] blendShapes = ["unread", "bulge"]
            float[] blendShapeWeights.timeSamples = { 10: [0.25, -0.5], 30: [0.75, 1.5] }
        }
        def SkelAnimation "Shrug" {
            uniform token[] joints = ["upper"]
            float3[] translations.timeSamples = { 0: [(0, 0, 0)], 5: [(0, 0, 4)] }
            half3[] scales = [(1, 1, 1)]
            quatf[] rotations = [(1, 0, 0, 0)]
        }
        def Mesh "Sleeve" (prepend apiSchemas = ["SkelBindingAPI", "MaterialBindingAPI"]) {
            rel material:binding = </World/Paint>
            point3f[] points = [(0, 2, 0), (0, 0, 2), (9, 2, 0), (9, 0, 2), (19, 2, 0), (19, 0, 2)]
            int[] faceVertexCounts = [4, 4]
            int[] faceVertexIndices = [0, 1, 3, 2, 2, 3, 5, 4]
            normal3f[] primvars:normals = [(0, 1, 0), (0, 0, 1)] (interpolation = "faceVarying")
            int[] primvars:normals:indices = [0, 0, 0, 0, 1, 0, 1, 1]
            texCoord2f[] primvars:st = [(0, 0), (0, 1), (0.5, 0), (0.5, 1), (1, 0), (1, 1)] (
                interpolation = "vertex"
            )
            matrix4d primvars:skel:geomBindTransform = AT(1)
            uniform token[] skel:joints = ["upper/lower", "upper"]
            int[] primvars:skel:jointIndices = [1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0] (
                interpolation = "vertex"
                elementSize = 2
            )
            float[] primvars:skel:jointWeights = [1, 0, 0.55, 0.45, 0, 1] (
                interpolation = "vertex"
                elementSize = 2
            )
            int[] primvars:skel:jointWeights:indices = [0, 0, 1, 1, 2, 2]
            uniform token[] skel:blendShapes = ["bulge"]
            rel skel:blendShapeTargets = </World/Arm/Sleeve/Bulge>
            def BlendShape "Bulge" {
                uniform int[] pointIndices = [2, 3]
                uniform vector3f[] offsets = [(0, 1, 0), (0, 0, 1)]
                uniform vector3f[] inbetweens:half = [(1, 1, 0), (1, 0, 0)] (weight = 0.4)
            }
        }
        def Mesh "Ring" (prepend apiSchemas = ["SkelBindingAPI"]) {
            point3f[] points = [(20, 0, 0), (21, 0, 0), (20, 1, 0)]
            int[] faceVertexCounts = [3]
            int[] faceVertexIndices = [0, 1, 2]
            uniform token orientation = "leftHanded"
            int[] primvars:skel:jointIndices = [2] (interpolation = "constant")
            float[] primvars:skel:jointWeights = [1] (interpolation = "constant")
        }
    }
    def Mesh "Floor" {
        uniform token[] xformOpOrder = ["!resetXformStack!"]
        point3f[] points = [(4, 0, 0), (1, 1, 0), (0, 4, 0), (0, 0, 0)]
        int[] faceVertexCounts = [4]
        int[] faceVertexIndices = [0, 1, 2, 3]
    }
}
"""
for _x in (0, 1, 10, 11, 20):
    STAGE = STAGE.replace(
        f"AT({_x})", f"((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), ({_x}, 0, 0, 1))"
    )

CROWD = """#usda 1.0
(
    upAxis = "Y"
    metersPerUnit = 1
    timeCodesPerSecond = 20
)
def Xform "Left" (
    instanceable = true
    references = @LINK@
) {}
def Xform "Moved" {
    double3 xformOp:translate = (0, 50, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"]
    def Xform "Right" (
        instanceable = true
        references = @LINK@
    ) {}
}
"""
